"""Makes the small images that a GLB holds in place of those that are streamed."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from ...model.images import JPEG, PNG, LevelImage, Preview
from ...model.progress import Progress
from .coder import PLAIN_PNG, Coder, Coding
from .sighting import ImageViews

PREVIEW_SIDE = 64
WORTH_A_REQUEST = 4096  # bytes


def with_previews(images: Sequence[LevelImage], views: ImageViews,
                  coder: Coder) -> Generator[Progress, None, list[LevelImage]]:
    """Small and exact images stay in the GLB. A preview is never KTX2, so the first frame needs no transcoder."""
    def small(image: LevelImage) -> LevelImage:
        texels = next(level for level in coder.mipmaps(image) if max(level.shape) <= PREVIEW_SIDE)
        return coder.coded(image, texels, Coding("webp", 50) if coder.mime_type(image) not in (PNG, JPEG) else
                           PLAIN_PNG if texels.shape[2] == 4 else Coding("jpeg", 70))

    large = [image for image in images if coder.is_free(image) and not image.exact
             and max(image.size or ()) > PREVIEW_SIDE]
    smalls = yield from coder.each("Making previews", large,
                                   lambda image: coder.version(image, "preview", lambda: small(image)))
    places, shares = views.shares_by_place(images)
    return [replace(image, preview=Preview(bytes(smalls[image].data), smalls[image].mime_type or "", places, own))
            if image in smalls else image for image, own in zip(images, shares)]


def preview_bytes(images: Sequence[LevelImage]) -> int:
    """Returns the most that the previews and the table of places add to the download."""
    previews = [image.preview for image in images if image.preview]
    return sum(len(each.data) + 2 * int((each.shares > 0).sum()) for each in previews) + sum(
        12 * len(each.places) for each in previews[:1])


def streamed_if_worth_it(image: LevelImage) -> LevelImage:
    """An image that has turned out small goes into the GLB itself."""
    is_small = image.preview and len(image.data) <= max(WORTH_A_REQUEST, 2 * len(image.preview.data))
    return replace(image, preview=None) if is_small else image
