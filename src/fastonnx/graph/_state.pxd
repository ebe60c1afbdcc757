cdef class NodeLinks
cdef class GraphLinks

cdef class ValueLinks:
    cdef public GraphLinks _graph
    cdef public NodeLinks _producer, _reader
    cdef public object _name, _was, _stored, _info, _type
    cdef public dict _more_uses
    cdef public tuple _returned
    cdef public int _slot, _role

cdef class NodeLinks:
    cdef public GraphLinks _graph
    cdef public NodeLinks _next, _previous
    cdef public object _operator, _message, _name, _attribute_key, _graphs
    cdef public tuple _inputs, _outputs
    cdef public bint _changed
    cdef Py_ssize_t _pass

cdef class GraphLinks:
    cdef public GraphLinks outer, root
    cdef public NodeLinks _holder, _end
    cdef public object model, _value_class, _node_class, _operators
    cdef public dict _values
    cdef public Py_ssize_t _length, _passes
    cdef public bint _changed, _has_new_edges, _has_inner
