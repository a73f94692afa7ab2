"""A shot as a camera saves it twice. Those with the same seed show the same."""

import io

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from tests.features.decoding.test_raw import TAKEN, dng
from tests.metadata import exif
from tests.pictures import picture

_SIZE = (192, 128)


def raw(seed):
    scene = np.array(Image.open(io.BytesIO(picture(seed, size=_SIZE))))
    return dng(scene, scene)


def jpeg(seed, taken=TAKEN, kind="JPEG", camera=None):
    details = {Base.DateTimeOriginal: taken} if taken else {}
    return picture(seed, kind, _SIZE, exif=exif({Base.Model: camera} if camera else {}, details))
