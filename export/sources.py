"""Everything that a bundled model learns from, each declared once with its terms and credit."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Source:
    name: str
    folder: str
    """Its place in the folder of sets. Empty for a teacher that comes in a package."""
    credit: str
    terms: str
    url: str
    is_open: bool
    """Whether its terms allow use in a product."""
    caveat: str = ""


FAIRFACE = Source(
    "FairFace",
    "fairface",
    "Karkkainen and Joo, 2021",
    "CC BY 4.0",
    "https://github.com/joojs/fairface",
    is_open=True,
    caveat="The terms are its publisher's. An audit says that some of its photos are CC BY-SA.",
)
LONDON = Source(
    "Face Research Lab London Set",
    "london",
    "DeBruine and Jones, 2017",
    "CC BY 4.0",
    "https://doi.org/10.6084/m9.figshare.5047666",
    is_open=True,
    caveat='Its people consented to use in "lab-based and web-based studies".',
)
PORTRAITS = Source(
    "Faker's generated portraits",
    "portraits",
    "the Faker project",
    "CC0 1.0",
    "https://github.com/faker-js/assets-person-portrait",
    is_open=True,
)
COCO = Source(
    "COCO val2017's pictures of people under CC BY or with no known restrictions",
    "coco",
    "Lin et al., 2014, and each picture's photographer",
    "CC BY 2.0; boxes CC BY 4.0",
    "https://cocodataset.org",
    is_open=True,
    caveat="Each picture's terms are as COCO's own JSON gives them, with its Flickr address.",
)
NIPS = Source(
    "NIPS 2017 adversarial competition's development pictures",
    "nips2017",
    "Kurakin et al., 2018, and the photographers named in its images.csv",
    "CC BY 2.0",
    "https://github.com/cleverhans-lab/cleverhans",
    is_open=True,
)
MEDIAPIPE = Source(
    "MediaPipe's face detector and Face Mesh, as teachers",
    "",
    "Google LLC",
    "Apache-2.0",
    "https://github.com/google-ai-edge/mediapipe",
    is_open=True,
    caveat="Google does not publish the pictures that they learned from.",
)
W300 = Source(
    "300-W",
    "300w",
    "Sagonas et al., 2016, and the makers of LFPW, HELEN and AFW",
    "research only",
    "https://ibug.doc.ic.ac.uk/resources/facial-point-annotations",
    is_open=False,
)
WIDER = Source(
    "WIDER FACE",
    "wider",
    "Yang et al., 2016",
    "CC BY-NC-ND 4.0",
    "http://shuoyang1213.me/WIDERFACE",
    is_open=False,
)
HOUSES = Source(
    "Houses dataset",
    "houses",
    "Ahmed and Moustafa, 2016",
    "none stated",
    "https://github.com/emanhamed/Houses-dataset",
    is_open=False,
)
RESNET = Source(
    "timm's ResNet-18 (resnet18.a1_in1k), as a teacher's first weights",
    "resnet18",
    "Wightman et al., 2021",
    "Apache-2.0, but it learned from ImageNet, which is for research only",
    "https://huggingface.co/timm/resnet18.a1_in1k",
    is_open=False,
)
OTHER_COCO = Source(
    "COCO val2017's other pictures of people",
    "coco",
    "Lin et al., 2014, and the photographers",
    "Creative Commons licences that are non-commercial, share-alike or no-derivatives",
    "https://cocodataset.org",
    is_open=False,
)
PETS = Source(
    "Oxford-IIIT Pet",
    "pets",
    "Parkhi et al., 2012",
    "CC BY-SA 4.0",
    "https://www.robots.ox.ac.uk/~vgg/data/pets",
    is_open=False,
)
YUNET = Source(
    "YuNet-n, as a teacher",
    "yunet",
    "Wu et al., 2023",
    "Apache-2.0, but it learned from WIDER FACE",
    "https://github.com/ShiqiYu/libfacedetection.train",
    is_open=False,
)
SOURCES = {source.name: source for source in list(vars().values()) if isinstance(source, Source)}


def terms_of(sources: Iterable[Source]) -> str:
    """What a model that learned from these may be used for."""
    used = sorted(sources, key=lambda source: (source.is_open, source.name))
    credits = "; ".join(f"{source.name} ({source.credit}; {source.terms})" for source in used)
    if all(source.is_open for source in used):
        return f"CC BY 4.0: any use, with credit to edge-shape and to {credits}."
    return f"Non-commercial research only. It learned from {credits}."
