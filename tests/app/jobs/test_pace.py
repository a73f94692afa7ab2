from likewise.app.jobs.pace import Pace


def test_the_time_left_ignores_the_start_and_begins_anew_with_more_work():
    pace = Pace()
    readings = [(100, 0), (100, 9), (90, 10), (80, 12), (70, 14), (500, 15)]
    assert [pace.seconds_left(*one) for one in readings] == [None, None, None, 16, 14, None]
