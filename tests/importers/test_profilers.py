import pytest
from importers.logs import NCU, NCU_CSV, NVPROF, NVPROF_CSV

from kernelsweep.core.errors import UserError

EFFICIENCY = "smsp__sass_average_branch_targets_threads_uniform.pct"


def test_nvprof(read):
    rows = read(NVPROF)
    assert {(row.device, row.case) for row in rows} == {("Card V", "void step<float>(float*, int)")}
    assert [(row.test, row.value, row.unit) for row in rows] == [
        ("branch_efficiency", 82.5, "%"),
        ("dram_read_throughput", 700.25, "MB/s"),
        ("dram_utilization", 2, "level"),
        ("ipc", 1.5, ""),
        ("gld_efficiency", None, ""),
    ]
    assert read(NVPROF_CSV) == rows


def test_nvprof_events_give_the_average_and_share_the_device(read):
    events = '==71== Event result:\nInvocations Event Name Min Max Avg Total\nDevice "Card V (0)"\n'
    rows = read(events + "Kernel: k(void)\n2 branch 10 30 20 40\n" + NVPROF)
    assert (rows[0].test, rows[0].value) == ("branch", 20)
    assert {row.device_index for row in rows} == {0}


def test_nvprof_row_cut_short_is_invalid(figures):
    assert figures(NVPROF.split("82.50%")[0])[0][2] is None


@pytest.mark.parametrize("log", [NVPROF + NVPROF.replace("71", "72"), NCU * 2, NCU_CSV * 2], ids=range(3))
def test_runs_are_not_averaged_together(read, log):
    assert [row.device_index for row in read(log) if row.test == "branch_efficiency"] == [0, 1]


def test_ncu_averages_launches_across_units(read):
    rows = read(NCU)
    assert {(row.device, row.case) for row in rows} == {("GPU 0 (CC 9.0)", "step(float *, int)")}
    assert [(row.test, row.value, row.unit) for row in rows] == [
        ("branch_instructions", 160576, "inst"),
        ("branch_efficiency", 80.5, "%"),
        ("waves_per_sm", 0.25, ""),
        ("duration", 1000, "us"),
    ]
    assert read(NCU_CSV) == rows


def test_ncu_in_a_german_locale(read):
    assert read(NCU.replace("160,576", "160.576").replace("80.50", "80,50")) == read(NCU)


def test_old_ncu_without_a_header(figures):
    log = f"""k(int*), 2021-Aug-28 11:14:50, Context 1, Stream 7
    Section: Command line profiler metrics
    -------- --- ---
    {EFFICIENCY}    %    75
    dram__bytes.sum      (!) n/a
    -------- --- ---
    done in 5
    """
    assert figures(log) == [
        ("branch_efficiency", "k(int*)", 75, "%"),
        ("dram__bytes.sum", "k(int*)", None, ""),
    ]


def test_ncu_summary_weighs_by_invocations(figures):
    block = "k() ({0}, 1, 1)x(32, 1, 1), Device 0, CC 8.6, Invocations {0}\n"
    block += "Metric Name Metric Unit Minimum Maximum Average\nAchieved Occupancy % 1.00 99.00 {1}\n"
    log = block.format(3, "10.00") + block.format(1, "50.00")
    assert figures(log) == [("achieved_occupancy", "k()", 20, "%")]


def test_ncu_raw_page(figures):
    log = f'"ID","Kernel Name","{EFFICIENCY}","dram__bytes.sum"\n"","","%","byte"\n"0","k()","75","1,024"\n'
    assert figures(log) == [("branch_efficiency", "k()", 75, "%"), ("dram__bytes.sum", "k()", 1024, "byte")]


@pytest.mark.parametrize(("branches", "efficiency"), [("0", 100), ("160,576", 0)])
def test_efficiency_of_zero_needs_branches(figures, branches, efficiency):
    assert figures(NCU_CSV.replace("160,576", branches).replace("80.50", "0"))[1][2] == efficiency


def test_invalid_launch_stays_out_of_the_average(figures):
    assert [figure[2] for figure in figures(NCU_CSV.replace("1.50", "n/a"))[3:]] == [500, None]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (NCU_CSV + '"2","5","step', "line 9: the row ends before the column"),
        (NCU_CSV.replace("Metric Value", "Other"), "line 2: .*no column 'Metric Value'"),
        (NCU_CSV.replace(',"Rule Name"', "").replace('"160,576"', "160,576"), "line 3: .*more cells"),
        ("==ERROR== ERR_NVGPUCTRPERM - no permission", "line 1: .*run it as root"),
    ],
    ids=["cut short", "no values", "unquoted comma", "no permission"],
)
def test_refusals(read, log, message):
    with pytest.raises(UserError, match=message):
        read(log)
