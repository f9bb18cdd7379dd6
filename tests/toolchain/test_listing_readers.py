"""The readers, on listings short enough to count by eye."""

from types import SimpleNamespace

import pytest

from kernelsweep.backends.inspector import Listing
from kernelsweep.core.cell import Outcome
from kernelsweep.toolchain.gpu_listing import ptx_listings
from kernelsweep.toolchain.instructions import ptx, sass, x86
from kernelsweep.toolchain.instructions.loops import LoopBody, main_loop
from kernelsweep.toolchain.tools import ToolError, run_tool
from kernelsweep.workers.listed_cell import _keep_code

PTX = """.visible .entry kernel(
	.param .u64 kernel_param_0
)
{
	.reg .f32 	%f<9>;
	.loc	1 4 0
	ld.param.u64 	%rd1, [kernel_param_0];
	mov.u32 	%r1, %tid.x;
$L__BB0_1:
	.pragma "nounroll";
	ld.global.nc.v4.f32 	{%f1, %f2, %f3, %f4}, [%rd1];
	fma.rn.f32 	%f5, %f1, %f2, %f5;
	fma.rn.f32 	%f5, %f3, %f4, %f5;  // bra in a comment
	mad.lo.s32 	%r1, %r1, 3, 1;
	setp.lt.s32 	%p1, %r1, 9;
	@%p1 bra 	$L__BB0_1;
	selp.f32 	%f5, %f5, %f1, %p1;
	@!%p1 st.global.f32 	[%rd1], %f5;
	bra.uni 	$L__BB0_2;
$L__BB0_2:
	ret;
}
"""

SASS = """// REG:12 STACK:16 SHARED:0 LOCAL:0
/*0000*/          S2R R0, SR_TID.X ;
/*0010*/      @P0 EXIT ;
/*0020*/          STL.64 [R1], R4 ;
/*0030*/          LDG.E.64.CONSTANT R2, desc[UR4][R6.64] ;
/*0040*/          FMUL.FTZ R4, R2, R3 ;
/*0050*/          FADD.FTZ R5, R4, R5 ;
/*0060*/          IMAD.WIDE R6, R0, 0x4, R6 ;
/*0070*/          ISETP.NE.AND P0, PT, R0, 0x8, PT ;
/*0080*/     @!P0 BRA 0x30 ;
/*0090*/          SEL R0, R0, RZ, P0 ;
/*00a0*/          EXIT ;
/*00b0*/          BRA 0xb0 ;
/*00c0*/          NOP ;
"""

X86 = """# x86_64, 64 bytes
   0:  cmovg  %esi,%edi
   3:  sete   %al
   6:  vmovaps %ymm3,-0x20(%rsp)
   c:  cs nopw 0x0(%rax,%rax,1)
  10:  vfmadd231ps (%rdx),%ymm1,%ymm0
  15:  vfmadd231ps 0x20(%rdx),%ymm1,%ymm0
  1b:  add    $0x40,%rdx
  1f:  cmp    %rdx,%rcx
  22:  jne    10 <kernel+0x10>
  24:  vmulss %xmm0,%xmm0,%xmm0
  28:  dec    %edi
  2a:  jg     24 <kernel+0x24>
  2c:  jmp    2e <kernel+0x2e>
  2e:  ret
"""


def assembly(*lines):
    """Each instruction's address is its index."""
    return x86.read("\n".join(f"{at:x}:  {line}" for at, line in enumerate(lines)))


def test_ptx():
    ((name, text),) = ptx_listings(f".version 9.0\n{PTX}").items()
    code = ptx.read(text)
    assert name == "kernel" and ".loc" not in text
    assert (len(code.instructions), code.registers) == (12, 8)
    assert (code.branches, code.conditional_branches, code.predicated, code.selects) == (2, 1, 1, 1)
    assert main_loop(code, 100) == LoopBody(multiplies=2, integer_instructions=3, lanes=4, fused=True)


def test_a_module_with_two_kernels_gives_its_cell_no_listing():
    job, outcome = SimpleNamespace(device_kind="cuda", options={}), Outcome()
    _keep_code(job, outcome, lambda: [Listing("first", "ptx", PTX), Listing("second", "ptx", PTX)], [])
    assert "2 kernels" in outcome.details["no_listing"] and not outcome.artifacts


def test_sass_leaves_out_the_closing_branch_and_padding():
    code = sass.read(SASS)
    assert (code.size_bytes, code.registers, code.spill_bytes) == (0xB0, 12, 8)
    assert (code.branches, code.predicated, code.selects) == (1, 1, 1)
    assert main_loop(code, 100) == LoopBody(multiplies=1, integer_instructions=3, lanes=2, fused=False)


def test_a_loaded_pointer_is_no_vector():
    pointer = SASS.replace("FMUL.FTZ R4, R2, R3", "LD.E R3, desc[UR4][R2.64]").replace("FADD", "FMUL")
    assert main_loop(sass.read(pointer), 100).lanes == 1


def test_x86_prefers_the_vector_loop_to_its_remainder():
    code = x86.read(X86)
    assert (code.size_bytes, code.registers, code.spill_bytes) == (64, 3, 32)
    assert (code.branches, code.conditional_branches, code.predicated, code.selects) == (3, 2, 1, 1)
    assert main_loop(code, 100) == LoopBody(multiplies=16, integer_instructions=3, lanes=8, fused=True)


@pytest.mark.parametrize(
    ("line", "selects"),
    [
        ("setne %al", 1),
        ("pcmpeqb %xmm5,%xmm0", 1),
        ("vpcmpeqb (%rdx,%rax,1),%ymm3,%ymm0", 1),
        ("vcmpltps %ymm1,%ymm2,%ymm0", 1),
        ("vblendvps %ymm0,%ymm1,%ymm2,%ymm3", 1),
        ("vmovdqu8 %zmm1,%zmm0{%k1}{z}", 1),
        ("vpcmpeqb %zmm1,%zmm0,%k1", 0),
        ("vpcmpeqd %ymm1,%ymm1,%ymm0", 0),
        ("pcmpeqd %xmm1,%xmm1", 0),
        ("vgatherdps (%rax,%zmm1,4),%zmm0{%k1}", 0),
        ("cmp %rax,%rdx", 0),
    ],
)
def test_x86_selects_with_and_without_mask_registers(line, selects):
    assert assembly(line).selects == selects


def test_a_jump_back_to_a_shared_ending_is_no_loop():
    multiply = "vmulss %xmm0,%xmm0,%xmm0"
    code = assembly("je 3", multiply, "ret", multiply, multiply, "jmp 1")
    assert main_loop(code, 3).integer_instructions == 2  # the whole function's two jumps


def test_a_loop_too_wide_for_the_trips_is_not_the_main_one():
    code = assembly(
        *("jb 3", "vmulps %zmm0,%zmm0,%zmm0", "jne 1"),
        *("vmulss %xmm0,%xmm0,%xmm0", "jne 3"),
        "jne 0",
    )
    assert main_loop(code, 16).lanes == 16
    assert main_loop(code, 15).lanes == 1


def test_code_without_products_has_no_main_loop():
    assert main_loop(assembly("dec %edi", "jne 0"), 1) is None


def test_a_missing_tool_is_named():
    with pytest.raises(ToolError, match="no-such-disassembler is not installed"):
        run_tool("no-such-disassembler")
