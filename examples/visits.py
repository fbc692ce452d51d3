"""A table of who came and for how long they looked: `python visits.py clip.mp4`."""

import sys

import pandas as pd

import edge_shape

rows = [
    (result.frame.source, event.id, event.seconds, event.facing_seconds)
    for result in edge_shape.run(sys.argv[1:])
    for event in result.events
    if event.type == "leave"
]
visits = pd.DataFrame(rows, columns=["source", "id", "seconds", "facing_seconds"])
print(visits.to_string(index=False))
print(f"{(visits.facing_seconds >= 1).sum()} of {len(visits)} looked for a second or more")
