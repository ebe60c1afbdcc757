cimport cython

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

@cython.locals(value=ValueLinks)
cpdef ValueLinks new_value(GraphLinks graph, name, NodeLinks producer, was)
@cython.locals(node=NodeLinks)
cpdef NodeLinks new_node(GraphLinks graph, operator, message, name, attribute_key)
cpdef ValueLinks define(GraphLinks graph, hint, NodeLinks producer)
@cython.locals(copy=NodeLinks, inputs=list, outputs=list, value=ValueLinks, made=ValueLinks)
cpdef NodeLinks clone(NodeLinks node, GraphLinks graph, dict values, dict kept, NodeLinks follower, str prefix)
@cython.locals(graph=GraphLinks, kept=dict, left=list, copies=list, position=Py_ssize_t)
cpdef list replace_by_clones(NodeLinks node, list nodes, dict values, list results, str prefix)
@cython.locals(value=ValueLinks, node=NodeLinks)
cpdef ValueLinks add_like(GraphLinks graph, NodeLinks like, tuple inputs, dict inferred)
@cython.locals(operators=dict, keys=dict, values=dict, row=tuple, node=NodeLinks, inputs=list, outputs=list, value=ValueLinks)
cpdef list read_nodes(GraphLinks graph, messages, list holders)
@cython.locals(position=Py_ssize_t, value=ValueLinks)
cpdef read_initializers(GraphLinks graph, list names, list tensors, bint are_defaults)
@cython.locals(value=ValueLinks)
cpdef list attach_descriptions(GraphLinks graph, infos)
cdef _text(stored)

@cython.locals(uses=list)
cpdef list uses_of(ValueLinks value)
cpdef list readers_of(ValueLinks value)
cpdef only_reader_of(ValueLinks value)
cpdef bint is_used(ValueLinks value) except -1
cpdef bint is_needed(NodeLinks node) except -1
@cython.locals(slot=int)
cpdef read(NodeLinks node, tuple inputs)
@cython.locals(slot=int)
cpdef release_inputs(NodeLinks node)
cpdef redirect(NodeLinks node, int slot, ValueLinks value)
cdef _add_use(ValueLinks value, NodeLinks node, int slot)
cdef _remove_use(ValueLinks value, NodeLinks node, int slot)

@cython.locals(node=NodeLinks)
cpdef list nodes_of(GraphLinks graph)
@cython.locals(node=NodeLinks, answers=dict)
cpdef list nodes_where(GraphLinks graph, wanted)
@cython.locals(node=NodeLinks)
cpdef list holders_in(GraphLinks graph)
@cython.locals(node=NodeLinks, value=ValueLinks, producer=NodeLinks)
cpdef bint is_sorted(GraphLinks graph) except -1
@cython.locals(value=ValueLinks, node=NodeLinks, seen=set, sources=dict)
cpdef tuple upstream(list pending, set given)
@cython.locals(node=NodeLinks)
cpdef list made_by(list nodes)
cpdef insert(GraphLinks graph, NodeLinks node, tuple inputs, hints, NodeLinks follower)
cpdef link(GraphLinks graph, NodeLinks node, NodeLinks follower)
cdef _place(GraphLinks graph, NodeLinks node, NodeLinks follower)
@cython.locals(node=NodeLinks, value=ValueLinks)
cpdef cut(GraphLinks graph)
cpdef unlink(NodeLinks node)
cpdef erase(NodeLinks node)
@cython.locals(value=ValueLinks, node=NodeLinks)
cpdef list erase_unused(list pending, drop_source)

cpdef forget(GraphLinks graph, ValueLinks value)
cpdef take_name(GraphLinks graph, ValueLinks value, name)
@cython.locals(position=Py_ssize_t, node=NodeLinks)
cpdef tuple messages_of(list nodes)
@cython.locals(value=ValueLinks)
cdef list _stored_names(tuple values)
cdef _stored(name)
@cython.locals(value=ValueLinks)
cpdef list names_of(tuple values)

@cython.locals(form=list)
cpdef tuple form_of(NodeLinks node)
@cython.locals(value=ValueLinks, key=list)
cpdef tuple inference_key(NodeLinks node, tuple inputs, bint strict)
@cython.locals(value=ValueLinks)
cpdef set_types(GraphLinks graph, types)
@cython.locals(value=ValueLinks, types=list)
cpdef tuple types_of(NodeLinks node)

cpdef note_change(GraphLinks graph)
cpdef note_new_edges(GraphLinks graph)
cpdef note_node_change(NodeLinks node)
cpdef note_edit(NodeLinks node, bint keeps_types)
cdef GraphLinks _graph_of(NodeLinks node)
