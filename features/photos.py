"""A few ordinary photos, which come with the libraries that we depend on."""

from importlib.metadata import distribution

from PIL import Image

_FOLDERS = {
    ("scikit-image", "skimage/data"): ("astronaut.png", "chelsea.png", "coffee.png", "camera.png"),
    ("scikit-learn", "sklearn/datasets/images"): ("china.jpg", "flower.jpg"),
}
PHOTOS = {file: folder for folder, files in _FOLDERS.items() for file in files}


def bundled_photo(file: str, mode: str) -> Image.Image:
    """Reads one of `PHOTOS`, in a mode of Pillow."""
    package, folder = PHOTOS[file]
    with Image.open(str(distribution(package).locate_file(f"{folder}/{file}"))) as photo:
        return photo.convert(mode)
