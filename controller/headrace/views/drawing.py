"""Graphs cut down to what a person can read and a browser can lay out at once."""

from collections import deque

from headrace.views.graph import Flow, Picture

NODES = 120
EDGES = 300


class Drawing(Picture):
    total: int  # nodes, with those that were left out


def lineage(flow: Flow, focus: str | None, up: int | None, down: int | None) -> Drawing:
    """Of a large one, the nodes that are nearest to `focus`. With no focus, none: any part would mislead."""
    if focus is None and len(flow.parents) > NODES:
        return Drawing(nodes=[], edges=[], total=len(flow.parents))
    whole = flow.around(focus, up, down)
    if focus is None:
        return cut(whole)
    wanted = {node.id: node for node in whole.nodes}
    nearest, queue = [wanted.pop(focus)], deque([focus])
    while queue and len(nearest) < NODES:
        id = queue.popleft()
        fresh = [other for other in (*sorted(flow.parents[id]), *sorted(flow.children[id])) if other in wanted]
        nearest += [wanted.pop(other) for other in dict.fromkeys(fresh)]
        queue += fresh
    return cut(Picture(nodes=[*nearest, *wanted.values()], edges=whole.edges))


def cut(picture: Picture) -> Drawing:
    """Its first nodes, with every edge between them."""
    place = {node.id: index for index, node in enumerate(picture.nodes)}
    needs = [(max(place[edge.source], place[edge.target]), edge) for edge in picture.edges]
    count = min([NODES, *sorted(last for last, _ in needs)[EDGES : EDGES + 1]])
    return Drawing(
        nodes=picture.nodes[:count], edges=[edge for last, edge in needs if last < count], total=len(picture.nodes)
    )
