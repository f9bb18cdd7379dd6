"""`doctor` notices what a user's machine lacks, and gives the fix that fits the cause."""

import os
from types import SimpleNamespace

import pytest
from support import needs

from kernelsweep.cli import main
from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import packages, vectors
from kernelsweep.machine.advice import cautions, lacking, with_caution
from kernelsweep.machine.facts import Machine
from kernelsweep.machine.probes import host, taichi_vectors
from kernelsweep.planning import registry
from kernelsweep.studies.device import probes as opencl


def test_a_fix_of_the_cause_and_the_limits_are_printed(monkeypatch, capsys):
    probes = {name: Probe(name, Fact, "the usual") for name in registry.all_probes()}
    probes["cc"] = Probe("cc", lambda: lacking("too old", "get a new one"), "the usual")
    probes["cpu"] = Probe("cpu", lambda: with_caution(Fact(), "a quota", "raise it"), "")
    monkeypatch.setattr(registry, "all_probes", lambda: probes)
    assert main(["doctor"]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert "missing c: too old fix: get a new one" in output and "Limits note a quota fix: raise it" in output


def test_a_noexec_temporary_folder_is_named_even_where_the_compiler_is_remembered(monkeypatch, tmp_path):
    needs("cc")
    assert not Machine(host.PROBES, tmp_path)["cc"].missing
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    fact = Machine(host.PROBES, tmp_path)["cc"]
    assert "noexec" in fact.missing and "set TMPDIR" in fact.details["fix"]


def test_a_package_with_no_build_for_arm_or_this_python_says_so(monkeypatch):
    monkeypatch.setattr(packages, "version", lambda name: "1" * (name == "kernelsweep"))
    monkeypatch.setattr(
        packages.metadata, "requires", lambda _: ["taichi<1.8,>=1.7; platform_machine == 'x86_64'"]
    )
    monkeypatch.setattr(packages.platform, "machine", lambda: "aarch64")
    assert packages.package_fact("taichi").missing.endswith("has no build for aarch64")
    monkeypatch.setattr(packages.metadata, "requires", lambda _: ["taichi<1.8; python_version < '3.0'"])
    assert "has no build for Python 3." in packages.package_fact("taichi").missing
    assert packages.package_fact("tai").missing.endswith("is not installed")


@pytest.fixture
def drivers(monkeypatch):
    """OpenCL's answer where the devices of the drivers whose version is "old" build nothing."""
    cl = pytest.importorskip("pyopencl")

    def device(name, platform, version):
        kind = cl.device_type.CPU if platform == opencl.POCL else cl.device_type.GPU
        return SimpleNamespace(
            name=name,
            platform=SimpleNamespace(name=platform),
            driver_version=version,
            type=kind,
            max_compute_units=2,
            extensions="",
        )

    def program(context, source):
        if context[0].driver_version == "old":
            raise cl.RuntimeError("clBuildProgram failed\n\nerror: unknown target CPU 'generic'\n")
        return SimpleNamespace(build=lambda **_: None)

    def look(*devices):
        monkeypatch.setattr(opencl, "all_devices", lambda: [device(*each) for each in devices])
        return opencl.PROBES["opencl"].look()

    monkeypatch.setattr(cl, "Context", list)
    monkeypatch.setattr(cl, "Program", program)
    monkeypatch.setattr(opencl.shutil, "which", lambda name: name)
    return look


def test_an_opencl_device_that_builds_nothing_is_left_out(drivers):
    broken = ("pthread-Zen", opencl.POCL, "old")
    alone = drivers(broken)
    assert "unknown target CPU" in alone.missing and "pocl-opencl-icd" in alone.details["fix"]
    beside_a_gpu = drivers(broken, ("Card", "Vendor", "1"))
    assert beside_a_gpu.name == "Card" and "pthread-Zen is left out" in cautions(beside_a_gpu)[0][0]
    replaced = drivers(broken, ("cpu-Zen", opencl.POCL, "7.0"))
    assert replaced.name == "cpu-Zen" and not cautions(replaced)


def test_taichi_shows_its_vector_width():
    needs("taichi")
    fact = Machine(taichi_vectors.PROBES, cache=None)["taichi_vectors"]
    bits = int(fact.identity.partition("-")[0])
    assert bits in (128, 256, 512) and bool(cautions(fact)) == (bits == 128 < vectors.widest_bits())
