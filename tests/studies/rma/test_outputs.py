"""CSVs, the table and figures, from round times that the tests choose."""

import csv
import io

import pytest
from support.rma_plans import made_up_run

from kernelsweep.cli import main
from kernelsweep.outputs.folder import write_outputs, write_tables
from kernelsweep.studies.rma import figures
from kernelsweep.studies.rma import tables as rma

HEADER = "DataSize/B,Npus,Blocks,UBsize/KB,Bandwidth/GB/s,CoreMaxTime/us,SingleCoreTime/us"
ONE_ROW = "rma.used_cores=[2] rma.bytes_in_exp_max=10"
ONE_ROW_FILE = "shm/32_2_put_simt_10-10_w50l1000_t1024_.csv"


def two_cores(_job):
    """The longest round is not on the core with the largest mean."""
    return [[0.5, 0.5, 5], [4, 4, 4]]


def by_size(job):
    return [[1 + job.cell.size / 1e4, 2 + job.cell.size / 1e4]] * job.cell.cores


def written(folder, hydra, rounds_us, **machine):
    write_tables(made_up_run(folder, hydra, rounds_us, **machine), folder)
    files = (folder / "rma").rglob("*.csv")
    return {str(path.relative_to(folder / "rma")): path.read_text().splitlines() for path in files}


@pytest.mark.parametrize(
    ("dialect", "row"),
    [("article", "1024,2,2,16,0.512,5,4"), ("ascend", "1024,2,2,16,0.4768,4.0000,2.0000,4.0000")],
)
@pytest.mark.slow
def test_the_columns_of_each_dialect(tmp_path, dialect, row):
    assert written(tmp_path, f"{ONE_ROW} rma.dialect={dialect}", two_cores) == {ONE_ROW_FILE: [HEADER, row]}


def test_none_has_a_time_and_no_bandwidth(tmp_path):
    (lines,) = written(tmp_path, f"{ONE_ROW} rma.op_types=[none]", two_cores).values()
    assert lines[1] == "1024,2,2,16,0,5,4"


def test_each_configuration_has_a_file_named_by_its_parameters(tmp_path):
    further = "{op_types: get, data_sizes: 8, segment_kb: 64, loops: 7, thread_count: 96, used_cores: 1}"
    files = written(tmp_path, f"rma.plain_copy=true rma.rings=[{further}]", by_size, gpus=1)
    assert set(files) == {
        "shm/32_4_put_simt_10-14_w50l1000_t1024_.csv",
        "cuda_ipc/32_32_put_simt_10-14_w50l1000_t1024_.csv",
        "shm/seg64/8_1_get_simt_10-14_w50l7_t96_.csv",
        "cuda_ipc/seg64/8_1_get_simt_10-14_w50l7_t96_.csv",
    }
    for lines in files.values():
        assert [int(line.split(",")[0]) for line in lines[1:]] == [1024, 2048, 4096, 8192, 16384]


def test_a_wrong_cell_has_no_row(tmp_path):
    (lines,) = written(tmp_path, "", lambda job: job.cell.size != 2048 and by_size(job)).values()
    assert [line.split(",")[0] for line in lines[1:]] == ["1024", "4096", "8192", "16384"]


@pytest.mark.parametrize("cores", [1, 3])
@pytest.mark.parametrize(("dialect", "unit", "scale"), [("article", "GB/s", 1e9), ("ascend", "GiB/s", 2**30)])
@pytest.mark.slow
def test_import_reads_what_we_write(tmp_path, capsys, dialect, unit, scale, cores):
    (name,) = written(tmp_path, f"rma.dialect={dialect} rma.used_cores=[{cores}]", by_size)
    assert main(["import", str(tmp_path / "rma" / name)]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert {(row["tool"], row["status"]) for row in rows} == {("rma", "ok")}
    bandwidths = {int(row["case"]): row for row in rows if row["test"] == "bandwidth"}
    assert sorted(bandwidths) == [1024, 2048, 4096, 8192, 16384]
    for size, row in bandwidths.items():
        assert row["unit"] == unit
        assert float(row["value"]) == pytest.approx(size * cores / (1.5 + size / 1e4) * 1e6 / scale, rel=1e-3)


@pytest.mark.parametrize("dialect", ["article", "ascend"])
@pytest.mark.slow
def test_an_imported_csv_agrees_with_the_cells_that_wrote_it(tmp_path, dialect):
    written(tmp_path, f"{ONE_ROW} rma.dialect={dialect}", two_cores)
    results = made_up_run(tmp_path, f"{ONE_ROW} imports=[{tmp_path / 'rma' / ONE_ROW_FILE}]", two_cores)
    own, imported = rma.table(results).to_dict("records")
    assert (own["imported"], imported["imported"]) == (False, True)
    for column in ("operation", "mode", "width", "cores", "size"):
        assert imported[column] == own[column]
    for column in ("bandwidth_gbps", "mean_us"):
        assert imported[column] == pytest.approx(own[column], rel=1e-3)


def test_the_table_has_the_tail_and_says_what_fits_in_the_cache(tmp_path):
    hydra = "rma.bytes_in_exp_min=20 rma.bytes_in_exp_max=20 rma.segment_kb=4096 rma.used_cores=[4,5]"
    rows = rma.table(made_up_run(tmp_path, hydra, lambda _: [range(101)], cpus=8))
    assert rows[["median_us", "p99_us", "max_us"]].round().to_numpy().tolist() == [[50, 99, 100]] * 2
    assert rows["in_cache"].tolist() == [True, False]  # both PEs' rings count


def test_ratios_pair_like_work_only(tmp_path):
    def rounds_us(job):
        time = {"simt": 4, "simd": 2}[job.cell.variant] if job.cell.backend == "shm" else 6
        return [[time * job.cell.size * job.cell.cores * (3 if job.cell.case == "get" else 1)]]

    hydra = "rma.transports=[shm,mpi] rma.op_types=[put,get] rma.vf_types=[simt,simd] rma.used_cores=[1,2]"
    ratios = rma.against(rma.measured(made_up_run(tmp_path, hydra, rounds_us)), "shm", "mpi")
    assert ratios["ratio"].tolist() == pytest.approx([3] * 20)


@pytest.mark.slow
def test_loopback_is_named_in_the_table_the_findings_and_the_figures(tmp_path):
    hydra = "rma=default rma.transports=[cuda_ipc] rma.used_cores=[1,32]"
    results = made_up_run(tmp_path, hydra, by_size, gpus=1)
    rows = rma.table(results)
    assert rows["loopback"].tolist() == (rows["transport"] == "cuda_ipc").tolist()
    assert "cuda_ipc (loopback)" in rma.findings(results)[0]
    assert "For cuda_ipc, both sides were on one GPU (loopback)" in " ".join(rma.method(results))
    drawn = {file for file in write_outputs(results, tmp_path / "run") if file.endswith(".png")}
    assert drawn == {"figures/rma_bandwidth_some-gpu.png", "figures/rma_latency_some-gpu.png"}
    figure = figures.draw(results, "latency").figure
    by_operation, by_cores = ({text.get_text() for text in axes.get_legend().texts} for axes in figure.axes)
    assert {text.get_text() for text in figure.legends[0].texts} >= {"CUDA IPC (loopback)", "plain copy"}
    assert by_operation >= {"put", "none"} and by_cores >= {"1 core", "32 cores"}
