cimport cython

@cython.locals(types=dict, shapes=dict, contents=dict, rows=list, position=Py_ssize_t)
cpdef dict initializer_types(graph, read_external)
