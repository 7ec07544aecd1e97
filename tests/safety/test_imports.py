from graphlib import TopologicalSorter

import grimp


def test_no_module_of_the_guard_imports_itself_through_others():
    graph = grimp.build_graph("safety", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # Its error names the circle.
    assert order.index("safety.protocol") < order.index("safety.hook")
