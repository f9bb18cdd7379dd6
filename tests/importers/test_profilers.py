import textwrap

import pytest
from importers.logs import NCU, NCU_CSV, NVPROF, NVPROF_CSV, NVPROF_TRACE, NVPROF_TRACE_CSV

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


@pytest.mark.parametrize(
    "between", ["$ ncu ./fast", "me@box:~$ make run", "```\n\n```", "## Release", "And with -O3:"]
)
def test_ncu_runs_without_a_process_line_stay_apart(read, between):
    launch = NCU[NCU.rindex("  step(") :]
    rows = read(f"{launch}{between}\n{launch.replace('1.50', '0.50')}")
    assert [(row.device_index, row.value) for row in rows] == [(0, 1.5), (1, 0.5)]


def test_ncu_tables_without_their_launch_stay_apart(read):
    table = NCU[NCU.rindex("    -----------", 0, NCU.rindex("Metric Name") - 20) :]
    assert [row.value for row in read(f"{table}Then:\n{table.replace('1.50', '0.50')}")] == [1.5, 0.5]


def test_ncu_rows_of_two_runs_under_one_header(read):
    rows = read(NCU_CSV + NCU_CSV.split("\n", 2)[2])
    assert [row.device_index for row in rows] == [0] * 4 + [1] * 4


@pytest.mark.parametrize(
    "log",
    [
        f'"ID","Kernel Name","device__attribute_display_name","{EFFICIENCY}"\n'
        '"","","","%"\n"0","k()","RTX 9090","75"',
        "k() (1, 1, 1)x(32, 1, 1), Context 1, Stream 7, Device 0, CC 8.6\n--- --- ---\n"
        f"{EFFICIENCY}   %   75\ndevice__attribute_display_name      RTX 9090\n--- --- ---",
    ],
    ids=["csv", "text"],
)
def test_the_raw_page_names_the_device(read, log):
    assert [(row.device, row.test, row.value) for row in read(log)] == [("RTX 9090", "branch_efficiency", 75)]


def test_a_trace_gives_each_kernels_average(read):
    assert [(row.device, row.case, row.test, row.value, row.unit) for row in read(NVPROF_TRACE)] == [
        ("Card 10", "step(int*, int)", "branch_efficiency", 75, "%"),
        ("Card 10", "step(int*, int)", "dram_read_throughput", 1024, "MB/s"),
        ("Card 10", "step(int*, int)", "dram_utilization", 3, "level"),
    ]
    assert read(NVPROF_TRACE_CSV) == read(NVPROF_TRACE)
    with pytest.raises(UserError, match="line 4: this launch lacks"):
        read(NVPROF_TRACE.split("1.5000")[0])


def test_a_caption_above_an_ncu_table_is_no_cut_launch(figures):
    table = textwrap.dedent(NCU[NCU.rindex("    Section") :])
    assert figures("After tuning\n" + textwrap.indent(table, "  ")) == [("duration", "", 1.5, "ms")]
