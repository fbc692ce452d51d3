"""Look for what is not being followed, a little in each frame."""

from collections.abc import Callable, Sequence

from edge_shape.runtime.detection.finder import Detection, Finder
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.tracking.association import apart_from
from edge_shape.runtime.tracking.changes import Region, RoundRobin, regions_of
from edge_shape.runtime.tracking.settings import TrackerSettings

_MARGIN = 8
"""How far round a changed part the detector reads. A new face has changed the whole of itself."""


class FaceSearch:
    """Gives each region of the pyramid its turn, and searches the part of it that has changed."""

    def __init__(self, finder: Finder, settings: TrackerSettings) -> None:
        self._finder, self._settings = finder, settings
        self._turns = self._rescans = RoundRobin[Region]([])
        self._recent: list[Roi] = []
        """Faces found or lost lately. One with no track may hold still, so it is tried again."""
        self._waited, self._retry_seconds = 0.0, settings.search_seconds

    def everywhere(self, image: Picture) -> list[Detection]:
        regions = regions_of(image)
        self._turns, self._rescans = RoundRobin(regions), RoundRobin(regions)
        self._recent = []
        return self._noted(self._finder.find(image, [region.tile for region in regions]))

    def step(
        self, image: Picture, elapsed: float, followed: Sequence[Roi], lost: Sequence[Roi]
    ) -> list[Detection]:
        """The faces, other than those followed, in the regions that are due and near lost ones."""
        for region in self._rescans.advance(elapsed / self._settings.rescan_seconds):
            region.is_due_whole = True
        rounds = elapsed / self._settings.search_seconds
        # At a low frame rate people move far between frames, and there is time to look everywhere.
        regions = self._turns.advance(1 if rounds > 0.4 else rounds)
        tiles = [part for region in regions if (part := region.part_to_search(image, followed))]
        detector, least = self._finder.detector, self._finder.calibration.min_proposal_logit
        found = detector.propose(image, tiles, least, _MARGIN) if tiles else []
        # A face gets many chances in video, and so does a look-alike.
        proposals = self._finder.worth_verifying(found, most_faint=1)
        retries = self._retries(elapsed, followed)
        self._recent += lost
        for roi in [*lost, *retries]:
            proposals += detector.propose_near(image, roi, least)
        if not proposals:
            return []
        others = apart_from(followed, [roi for roi, _ in proposals], [1] * len(proposals))
        return self._noted(self._finder.confirm(image, [proposals[index] for index in others]))

    def _noted(self, detections: list[Detection]) -> list[Detection]:
        self._recent += [detection.roi for detection in detections]
        return detections

    def _retries(self, elapsed: float, followed: Sequence[Roi]) -> list[Roi]:
        """With exponential backoff, since a look-alike is found again and again."""
        if not self._recent:
            self._waited, self._retry_seconds = 0.0, self._settings.search_seconds
            return []
        self._waited += elapsed
        if self._waited < self._retry_seconds:
            return []
        found, self._recent, self._waited = self._recent, [], 0.0
        self._retry_seconds = min(2 * self._retry_seconds, self._settings.rescan_seconds)
        return [found[index] for index in apart_from(followed, found, [1] * len(found))]


class ObjectSearch:
    """An object's finder reads the whole picture, so it is called in few frames."""

    def __init__(
        self, find: Callable[[Picture, Sequence[Roi]], list[Detection]], settings: TrackerSettings
    ) -> None:
        self._find, self._settings = find, settings
        self._waited = 0.0

    def everywhere(self, image: Picture, followed: Sequence[Roi] = ()) -> list[Detection]:
        self._waited = 0.0
        return self._find(image, followed)

    def step(
        self, image: Picture, elapsed: float, followed: Sequence[Roi], lost: Sequence[Roi]
    ) -> list[Detection]:
        self._waited += elapsed
        is_due = lost or self._waited >= self._settings.search_seconds
        return self.everywhere(image, () if lost else followed) if is_due else []
