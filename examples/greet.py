# Greet whoever nods at the camera, or in the video or stream that is named.
import sys

import edge_shape

for result in edge_shape.run(sys.argv[1:], camera=len(sys.argv) == 1):
    for event in result.events:
        if event.type == "nod":
            print(f"Hello, visitor {event.id}!", flush=True)
