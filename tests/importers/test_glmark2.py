import pytest
from importers.logs import GLMARK2, GLMARK2_CSV, GLMARK2_XML, VKMARK

from kernelsweep.core.errors import UserError


def test_text(read, figures):
    assert figures(GLMARK2) == [
        ("fps", "[build] use-vbo=false", 2500, "FPS"),
        ("frame_time", "[build] use-vbo=false", 0.4, "ms"),
        ("fps", "[effect2d] duration=1:kernel=0,1;1,-4;", 200, "FPS"),
        ("frame_time", "[effect2d] duration=1:kernel=0,1;1,-4;", 5, "ms"),
        ("fps", "[terrain] <default>", 1, "FPS"),
        ("frame_time", "[terrain] <default>", 1250.125, "ms"),
        ("score", "3 scenes", 900, "points"),
    ]
    assert {row.device for row in read(GLMARK2)} == {"Board X1 (rev 2, 64 bits)"}


def test_csv_gives_the_same_scenes(read):
    assert read(GLMARK2_CSV) == read(GLMARK2)[:-1]


def test_only_a_full_run_has_a_plain_score(figures):
    log = "[loop] steps=5: FPS: 10 FrameTime: 100.000 ms\n" * 33 + "glmark2 Score: 10"
    assert figures(log)[-1] == ("score", "", 10, "points")


@pytest.mark.parametrize(
    "message", ["MESA: warning: 3 stalls\n", " libEGL warning: x=1: y\n[drm] mode=2: reset\n", "\nFPS: 60\n"]
)
def test_driver_message_inside_a_scene_line(read, message):
    assert read(GLMARK2.replace(": FPS", f":{message} FPS")) == read(GLMARK2)


@pytest.mark.parametrize("result", ["FPS: 0 FrameTime: inf ms", "Unsupported", "Set up failed", ""])
def test_scene_without_a_measurement(read, result):
    rows = read(GLMARK2.replace("FPS: 200 FrameTime: 5.000 ms", result))
    assert [row.value for row in rows] == [2500, 0.4, None, None, 1, 1250.125, 900]


def test_interrupted_run(figures):
    assert figures("[build] use-vbo=false:^C glmark2 Score: 0") == [
        ("fps", "[build] use-vbo=false", None, "FPS"),
        ("frame_time", "[build] use-vbo=false", None, "ms"),
        ("score", "1 scene", None, "points"),
    ]


@pytest.mark.parametrize("row", ['"[shadow] <default>","Unsupported"', '"[shadow] <default>","21'])
def test_csv_scene_without_a_measurement(figures, row):
    assert [figure[1:3] for figure in figures(GLMARK2_CSV + row)[6:]] == [("[shadow] <default>", None)] * 2


def test_cpu_and_shader_results(figures):
    text = "[build] <default>: FrameTime: 2.000 ms (User: 1.500 ms, System: 0.000 ms) CpuBusy: 55% "
    text += "ShaderCompTime: 9.250 ms"
    table = '"glmark2 --results cpu:shader","glmark2","2023.01","V","R"\n'
    table += '"[build] <default>","2.000","1.500","0.000","55","9.250","Success"'
    expected = {"frame_time": 2, "user_time": 1.5, "system_time": 0, "cpu_busy": 55, "shader_time": 9.25}
    assert {test: value for test, _, value, _ in figures(text)} == expected
    assert figures(table) == figures(text)


def test_default_hidden_by_markdown(read):
    assert read(GLMARK2.replace("<default>", "")) == read(GLMARK2)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (GLMARK2.replace("[terrain] <default>:", ""), "line 9: this result belongs to no scene"),
        (GLMARK2_CSV.replace("5.000", "5000"), "line 3: .*contradicts 200 FPS"),
        (GLMARK2_CSV.replace('"5.000"', "5,000"), "line 3: 3 figures"),
        ("Error: main: Could not initialize canvas", "line 1: .*install xvfb.*weston"),
    ],
    ids=["no scene", "lost point", "unquoted comma", "no display"],
)
def test_refusals(read, log, message):
    with pytest.raises(UserError, match=message):
        read(log)


def test_xml_gives_the_same_scenes_and_never_half_a_number(read):
    assert read(GLMARK2_XML) == read(GLMARK2_CSV)
    assert [row.value for row in read(GLMARK2_XML.split("0.125")[0])[4:]] == [None, None]
    assert read(GLMARK2_XML.replace("Success", "Unsupported", 1))[0].status == "invalid"


def test_vkmark_is_read_as_itself(read, figures):
    assert {(row.tool, row.device) for row in read(VKMARK)} == {("vkmark", "Board V2")}
    assert figures(VKMARK)[1:] == [
        ("frame_time", "[texture] anisotropy=16", 2.5, "ms"),
        ("fps", "[clear] <default>", 2000, "FPS"),
        ("frame_time", "[clear] <default>", 0.5, "ms"),
        ("score", "2 scenes", 1200, "points"),
    ]


@pytest.mark.parametrize(
    "excerpt", [VKMARK[VKMARK.index("[texture]") :], "[cube] <default>: FPS: 9 FrameTime: 111.111 ms"]
)
def test_an_excerpt_of_vkmark_is_known_by_its_score_or_scenes(read, excerpt):
    assert {(row.tool, row.device) for row in read(GLMARK2 + excerpt)[7:]} == {("vkmark", "")}


def test_scenes_that_may_be_either_tools_are_refused(read):
    with pytest.raises(UserError, match="vkmark's score ends a run of glmark2"):
        read(GLMARK2.partition("[terrain]")[0] + VKMARK[VKMARK.index("[texture]") :])
