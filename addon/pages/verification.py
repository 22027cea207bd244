"""The section of a scene's page that shows what `--verify` saw."""


from ..model.comparison import Comparison
from .markup import Markup, section, tag
from .pictures import pictures

EXPLANATION = ("Faces, vertex streams, properties, kept objects and clips are compared, as far as each format holds "
               "them. Any pictures show the view that differs most, in a plain light. FBX, OBJ and GLB cannot hold "
               "every material of Blender's, so their pictures may differ in shading and pass.")


def verification_section(comparisons: list[Comparison]) -> Markup:
    """What failed is unfolded, or else the last file."""
    unfolded = [each for each in comparisons if each.faults] or comparisons[-1:]
    return section("Verification", tag("p", EXPLANATION, css="faint"),
                   *(_row(each, any(each is other for other in unfolded)) for each in comparisons))


def _row(comparison: Comparison, is_open: bool) -> Markup:
    faults = "; ".join(comparison.faults)
    outcome = tag("span", faults or "matches the source", css="bad" if faults else "good")
    captions = (f"Before, from {comparison.view}", "After", f"Different: {comparison.different:.2%}")
    return tag("details", tag("summary", tag("b", comparison.subject), ": ", outcome),
               pictures(dict(zip(captions, comparison.pictures))), open="open" if is_open else "")
