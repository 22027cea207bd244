import numpy as np
from levels import level_of, matrix, optimized, source

from drawless.model.materials import ImageData, MaterialData, Shading
from drawless.settings import read_settings
from drawless.steps.check_budgets import check_budgets


def test_warnings_reach_the_report_whenever_they_come():
    early = level_of((source("Box"), matrix())).warned("Early.")
    measured = optimized(early)
    late = check_budgets(measured.warned("Late.", "Early."), read_settings({})).warned("Last.")
    assert late.report["warnings"] == ["Early.", "Late.", "Last."]
    assert late.report["after"] == measured.report["after"]
    assert early.report["warnings"] == measured.report["warnings"] == ["Early."]


def test_a_placement_that_is_not_a_number_is_left_out_by_name():
    level = level_of((source("Box"), matrix()), (source("Lost"), matrix((np.nan, 0, 0))))
    assert len(level.world.triangles) == 12
    assert level.report["warnings"] == ["Lost has a transform that is not a number, and is left out."]


def test_a_missing_image_is_named_with_its_user():
    bark = MaterialData("Bark", Shading(images={ImageData("bark", path="//bark.png", fault="is missing")}))
    level = level_of((source("Tree", materials=[bark]), matrix()), (source("Box"), matrix()))
    assert level.report["warnings"] == ["The image bark (//bark.png) is missing. It is used by Tree."]


def test_a_level_with_nothing_in_it_goes_through():
    level = optimized(level_of())
    assert (level.batches, level.report["after"]["triangles"]) == ((), 0)
