from dataclasses import replace

from rich.console import Console

from edge_shape.runtime.result import Counts, Event, Result
from edge_shape.runtime.signals import Signals
from edge_shape.sinks.monitor import Monitor
from edge_shape.sinks.record import json_line, summary_line


def shown(monitor):
    console = Console(width=80)
    with console.capture() as capture:
        console.print(monitor)
    return capture.get()


def test_it_shows_signals_and_the_events_of_lines_that_it_skips(make_frame, make_faces):
    faces = [replace(face, signals=Signals(smile=0.82)) for face in make_faces()]
    results = Result(make_frame(30), [], [Event("nod", 7)]), Result(make_frame(31), faces)
    monitor = Monitor()
    monitor.update([json_line(result) for result in results])
    assert "1.0 s  7  nod" in shown(monitor)
    assert shown(monitor).splitlines()[3].split()[-3:] == ["-", "0.82", "-"]
    monitor.update([])
    assert "waiting for frames" in shown(monitor)


def test_silence_is_no_fault_in_a_run_that_gives_only_events(make_frame):
    counts, left = Counts(2, 1, {"[red]till": Counts(1, 0)}), Event("leave", 3, "[red]till", 4, 1)
    monitor = Monitor()
    monitor.update([summary_line(Result(make_frame(live=True), [], [left], counts))])
    monitor.update([])
    assert "2 present, 1 facing  |  [red]till: 1 present, 0 facing" in shown(monitor)
    assert "3  leave [red]till after 4.0 s, 1.0 s facing" in shown(monitor)
