"""How alike two states look and read."""

import re
import unicodedata
from collections import Counter
from io import BytesIO

from foreclick.mirror.verdicts import Fidelity

_TOKEN = re.compile(r"\w+|[^\w\s]")


def text_f1(one: str, other: str) -> float:
    a, b = (Counter(_TOKEN.findall(unicodedata.normalize("NFKC", each))) for each in (one, other))
    return 2 * (a & b).total() / (a.total() + b.total()) if a or b else 1.0


def measure_fidelity(screenshots: tuple[bytes, bytes], texts: tuple[str, str]) -> Fidelity:
    """Pixel similarity is one less the mean absolute error in RGB. SSIM is on grey values."""
    if screenshots[0] == screenshots[1]:  # The usual case, which needs none of these slow imports.
        return Fidelity(pixel=1, ssim=1, text_f1=text_f1(*texts))
    import numpy as np
    from PIL import Image
    from skimage.metrics import structural_similarity

    one, other = (Image.open(BytesIO(each)).convert("RGB") for each in screenshots)
    other = other.resize(one.size)
    error = np.abs(np.asarray(one, np.int16) - np.asarray(other, np.int16)).mean() / 255
    grey = (np.asarray(each.convert("L")) for each in (one, other))
    ssim = structural_similarity(*grey, data_range=255)
    return Fidelity(pixel=1 - float(error), ssim=float(ssim), text_f1=text_f1(*texts))
