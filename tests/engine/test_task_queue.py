from harness.engine.tasks import TaskQueue


def queue_of(count):
    return TaskQueue(iter([list(range(start, start + 2)) for start in range(0, count, 2)]), lambda _: True)


def test_one_lane_takes_tasks_in_their_order():
    queue = queue_of(6)
    assert [queue.take(4), queue.take(4)] == [[0, 1, 2, 3], [4, 5]]


def test_several_lanes_share_neighbours_and_take_less_towards_the_end():
    queue = queue_of(12)
    assert [queue.take(4, lanes=2) for _ in range(4)] == [[0, 2, 4, 6], [1, 5, 8, 10], [3, 9], [7]]
