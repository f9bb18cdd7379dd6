import pytest
from importers.logs import OSU, RMA_ARTICLE, RMA_ASCEND, RMA_HEADER, RMA_SERIES

from kernelsweep.core.errors import UserError


def test_article_dialect(read, figures):
    assert figures(RMA_ARTICLE)[:3] == [
        ("bandwidth", "1024", 16.384, "GB/s"),
        ("core_max_time", "1024", 4.25, "us"),
        ("single_core_time", "1024", 2, "us"),
    ]
    assert {row.device for row in read(RMA_ARTICLE)} == {"2 PEs, 32 blocks, 16 KB buffer"}


def test_ascend_dialect(figures):
    assert figures(RMA_ASCEND)[:4] == [
        ("bandwidth", "1024", 0.9537, "GiB/s"),
        ("core_max_time", "1024", 2, "us"),
        ("core_time_0", "1024", 2, "us"),
        ("core_time_1", "1024", 1.9, "us"),
    ]


@pytest.mark.parametrize(("bandwidth", "unit"), [("0.5120", "GB/s"), ("0.4768", "GiB/s")])
def test_with_one_block_the_formula_tells_the_dialect(figures, bandwidth, unit):
    log = f"{RMA_HEADER}1024,2,1,16,{bandwidth},2.0000,2.0000"
    assert figures(log)[0] == ("bandwidth", "1024", float(bandwidth), unit)


def test_both_units_and_a_sweep_of_blocks(read):
    header = RMA_HEADER.replace("GB/s", "GB/s (1000),Bandwidth/GiB/s (1024)")
    rows = read(header + "1024,2,1,16,0.512,0.4768,2,2\n1024,2,2,16,1.024,0.9537,2,2,1.5\n")
    assert [(row.device_index, row.value, row.unit) for row in rows if "bandwidth" in row.test] == [
        (0, 0.512, "GB/s"),
        (0, 0.4768, "GiB/s"),
        (1, 1.024, "GB/s"),
        (1, 0.9537, "GiB/s"),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('1024,2,32,16,"1,234",4,2', "line 2: '1,234' may be 1.234 or 1234"),
        ("1024,2,32,16,16,384,4,25,2,0", "line 2: 4 core times for 32 blocks"),
        ("1024,2,32,16,16.384", "line 2: the row ends before"),
        ("big,2,32,16,16.384,4.25,2.0", "line 2: DataSize/B must be a whole number, not 'big'"),
        ("", "line 1: this RMA header has no rows"),
    ],
)
def test_rma_refusals(read, row, message):
    with pytest.raises(UserError, match=message):
        read(RMA_HEADER + row)


@pytest.mark.parametrize(
    ("log", "value"),
    [
        (RMA_HEADER + '1024,2,32,16,"1,234",4.25,2', 1234),
        (RMA_HEADER.replace(",", ";") + "1.024;2;32;16;1.234;4,25;2", 1234),
        (RMA_HEADER.replace(",", ";") + "1024;2;32;16;1,234;4;2", 1.234),
    ],
    ids=["point", "comma", "semicolons"],
)
def test_the_other_numbers_settle_a_separator(figures, log, value):
    assert figures(log)[0] == ("bandwidth", "1024", value, "GB/s")


@pytest.mark.parametrize("title", ["MPI_Put Bandwidth", "MPI_Get-CUDA Bandwidth", "OpenSHMEM Put Bandwidth"])
def test_osu(read, title):
    rows = read(OSU.replace("MPI_Put Bandwidth", title) + "3 more processes have sent a help message\n")
    assert [(row.device, row.test, row.case, row.value, row.unit) for row in rows] == [
        (title, "bandwidth", "1", 1.5, "MB/s"),
        (title, "bandwidth", "2", 3000.25, "MB/s"),
    ]


def test_other_osu_tests_are_not_bandwidth(read):
    latency = OSU.replace("Bandwidth (MB/s)", "Latency (us)").replace("Bandwidth", "Latency")
    rows = read(OSU + latency + OSU.replace("Put", "Put Bi-directional"))
    assert [(row.device_index, row.test) for row in rows[::2]] == [
        (0, "bandwidth"),
        (1, "mpi_put_latency"),
        (2, "mpi_put_bi_directional_bandwidth"),
    ]


def test_osu_failures_are_invalid(read):
    log = "# OSU MPI_Get Bandwidth Test\n# Size Bandwidth (MB/s) Validation\n"
    log += "1 1.50 Pass\n2 9.00 Fail\n4 inf Pass\n8 Segmentation fault (core dumped)\n"
    assert [row.value for row in read(log)] == [1.5, None, None, None]


@pytest.mark.parametrize(
    "title",
    [
        "# OSU One Sided MPI_Put Bandwidth Test v3.1",
        "### OSU MPI_Put Bandwidth Test",
        "**OSU MPI_Put Bandwidth Test v7.4**",
        "2. _OSU MPI_Put Bandwidth Test_\n```",
    ],
)
def test_osu_titles_as_versions_and_writers_give_them(figures, title):
    assert figures(OSU.replace("# OSU MPI_Put Bandwidth Test v7.4", title)) == figures(OSU)


def test_an_osu_table_without_its_title_joins_no_other(read):
    with pytest.raises(UserError, match="line 7: this table belongs to no test"):
        read(OSU + "# Size Latency (us)\n4 0.25\n")
    rows = read(OSU + "# Datatype: MPI_INT.\n# Size Bandwidth (MB/s)\n2 7.00\n")
    assert [(row.device_index, row.value) for row in rows] == [(0, 1.5), (0, 3000.25), (1, 7)]


def test_series_of_one_file_stay_apart_with_all_their_columns(read):
    rows = read(RMA_SERIES)
    assert [
        (row.device_index, row.device, row.case, row.value) for row in rows if row.test == "bandwidth"
    ] == [
        (0, "4 PEs, 2 blocks, 64 KB buffer, full_op", "4096", 1.5259),
        (1, "4 PEs, 2 blocks, 64 KB buffer, comm_only", "4096", 3.8147),
        (0, "4 PEs, 2 blocks, 64 KB buffer, full_op", "8192", 2.5431),
    ]
    assert [(row.test, row.value, row.unit) for row in rows[:5]] == [
        ("bandwidth", 1.5259, "GiB/s"),
        ("core_max_time", 10, "us"),
        ("core_time_0", 10, "us"),
        ("core_time_1", 9.5, "us"),
        ("per_pe_bandwidth", 0.3815, "GiB/s"),
    ]


@pytest.mark.parametrize(
    ("change", "names"),
    [
        (("comm_only,16384,0.9537,8", "full_op,16384,0.9537,4"), ["BS 8", "BS 4", "BS 16"]),
        (("half,b", "float,b"), ["Dtype half", "Dtype half", "Dtype float"]),
    ],
)
def test_a_setting_that_varies_names_its_series(read, change, names):
    rows = read(RMA_SERIES.replace(*change))
    assert [row.device.rpartition(", ")[2] for row in rows if row.test == "bandwidth"] == names


def test_rows_that_come_again_are_another_run(read):
    rows = read(RMA_ARTICLE + RMA_ARTICLE.removeprefix(RMA_HEADER))
    assert [row.device_index for row in rows] == [0] * 6 + [1] * 6


def test_a_binary_column_a_small_buffer_and_a_placeholder(read):
    header = "DataSize/B,Npus,Blocks,UBsize/KiB,Bandwidth/GB/s,Bandwidth/GiB/s,CoreMaxTime/us\n"
    rows = read(header + "4096,2,1,0.125,1.0240,0.9537,4.0000\n8192,2,1,0.125,0.00,0.00,5.0000\n")
    assert {row.device for row in rows} == {"2 PEs, 1 block, 0.125 KB buffer"}
    assert [row.unit for row in rows] == ["GB/s", "GiB/s", "us"] * 2
    assert [row.value for row in rows] == [1.024, 0.9537, 4, None, None, 5]


def test_a_table_of_latencies_alone(figures):
    assert figures("DataSize/B,Npus,Blocks,PlainLat/us,QpLat/us\n64,2,1,0.75,-\n") == [
        ("plain_lat", "64", 0.75, "us"),
        ("qp_lat", "64", None, "us"),
    ]
