"""Small logs in each tool's layout, with made-up figures."""

import csv
import json

CLPEAK_1 = """
Platform: Example
  Device: Board X1
    Driver version  : 1.0 (Linux ARM64)
    Compute units   : 2
    Clock frequency : 800 MHz

    Global memory bandwidth (GBPS)
      float   : 10.50
      float4  : 1234.25

    No half precision support! Skipped

    Integer compute Fast 24bit (GIOPS)
      int   : 7.00

    Transfer bandwidth (GBPS)
      enqueueWriteBuffer non-blocking : 3.25
        memcpy from mapped ptr        : 4.75

    Kernel launch latency : 96.12 us
"""

CLPEAK_1_XML = """<?xml version="1.0" encoding="utf-8"?>
<clpeak os="Linux ARM64">
  <platform name="Example">
    <device name="Board X1" clock_frequency="800" clock_frequency_unit="MHz">
      <global_memory_bandwidth unit="gbps">
        <float>10.5</float>
        <float4>1234.25</float4>
      </global_memory_bandwidth>
      <integer_compute_fast unit="gflops">
        <int>7</int>
      </integer_compute_fast>
      <transfer_bandwidth unit="gbps">
        <enqueuewritebuffer_nonblocking>3.25</enqueuewritebuffer_nonblocking>
        <memcpy_from_mapped_ptr>4.75</memcpy_from_mapped_ptr>
      </transfer_bandwidth>
      <kernel_launch_latency unit="us">96.12</kernel_launch_latency>
    </device>
  </platform>
</clpeak>
"""

CLPEAK_2 = """Backend: CUDA
  Device 0: Card Y
    Driver version   : 600.1
    VRAM             : 8000 MB

    Integer compute (32-bit IMAD) (GOPS)
      int      : 900.50  (was 890.00, +1.2%)

    BF16 compute bf16xbf16+fp32 (GFLOPS)
      bf16     : [unsupported] needs a newer card

    Kernel launch latency (US)
      roundtrip : 6.25

Backend: CPU
  Device 0: Chip Z

    Single-precision compute (AVX2+FMA) (GFLOPS)
      float MT : 640.00

    Memory latency (NS)
      L1       : 1.25
"""

CLPEAK_2_XML = """<clpeak format_version="2">
  <run backend="CUDA" platform="CUDA" device="Card Y" driver="600.1">
    <prop name="VRAM" value="8000 MB"/>
    <category name="int_compute">
      <test name="integer_compute" unit="gops"><metric name="int">900.5000</metric></test>
      <test name="bfloat16_compute" unit="gflops">
        <metric name="bf16" status="unsupported" reason="needs a newer card"/>
      </test>
      <test name="kernel_launch_latency" unit="us"><metric name="roundtrip">6.2500</metric></test>
    </category>
  </run>
  <run backend="CPU" platform="CPU" device="Chip Z" driver="">
    <category name="fp_compute">
      <test name="single_precision_compute_avx2_fma" unit="gflops">
        <metric name="float MT">640.0000</metric>
      </test>
      <test name="memory_latency" unit="ns"><metric name="L1">1.2500</metric></test>
    </category>
  </run>
</clpeak>
"""

GLMARK2 = """=======================================================
    glmark2 2023.01
=======================================================
    GL_VENDOR:      Example
    GL_RENDERER:    Board X1 (rev 2, 64 bits)
=======================================================
[build] use-vbo=false: FPS: 2500 FrameTime: 0.400 ms
[effect2d] duration=1:kernel=0,1;1,-4;: FPS: 200 FrameTime: 5.000 ms
[terrain] <default>: FPS: 1 FrameTime: 1250.125 ms
=======================================================
                                  glmark2 Score: 900
=======================================================
"""

GLMARK2_CSV = """"glmark2-es2 --off-screen","glmark2-es2","2023.01","Example","Board X1 (rev 2, 64 bits)","ES"
"[build] use-vbo=false","2500","0.400","Success"
"[effect2d] duration=1:kernel=0,1;1,-4;","200","5.000","Success"
"[terrain] <default>","1","1250.125","Success"
"""

NVPROF = """==71== NVPROF is profiling process 71, command: ./demo
==71== Metric result:
Invocations            Metric Name          Metric Description         Min         Max         Avg
Device "Card V (0)"
    Kernel: void step<float>(float*, int)
          4      branch_efficiency           Branch Efficiency      70.00%      90.00%      82.50%
          4   dram_read_throughput      Memory Read Throughput  0.00000B/s  1.5000GB/s  700.25MB/s
          4       dram_utilization          Memory Utilization     Low (1)     Mid (5)     Low (2)
          4                    ipc                Executed IPC    1.250000    1.750000    1.500000
          4         gld_efficiency             Load Efficiency  <OVERFLOW>  <OVERFLOW>  <OVERFLOW>
"""

NVPROF_EVENTS = """==71== Event result:
Invocations         Event Name      Min      Max      Avg     Total
Device "Card V (0)"
    Kernel: sum(float*, int)
         10             branch   123456   234567   200000   2000000
         10   divergent_branch      120     4500     2310     23100
"""

NVPROF_CSV = """==71== Metric result:
"Device","Kernel","Invocations","Metric Name","Metric Description","Min","Max","Avg"
"Card V (0)","void step<float>(float*, int)",4,"branch_efficiency","Branch Efficiency",70%,90%,82.500000%
"Card V (0)","void step<float>(float*, int)",4,"dram_read_throughput","Read",0B/s,1.5GB/s,700.250000MB/s
"Card V (0)","void step<float>(float*, int)",4,"dram_utilization","Use","Low (1)","Mid (5)","Low (2)"
"Card V (0)","void step<float>(float*, int)",4,"ipc","Executed IPC",1.250000,1.750000,1.500000
"Card V (0)","void step<float>(float*, int)",4,"gld_efficiency","Load",<OVERFLOW>,<OVERFLOW>,<OVERFLOW>
"""

NCU = """==PROF== Disconnected from process 5
[5] demo@127.0.0.1
  step(float *, int) (4, 1, 1)x(256, 1, 1), Context 1, Stream 7, Device 0, CC 9.0
    Section: Source Counters
    ------------------- ----------- ------------
    Metric Name         Metric Unit Metric Value
    ------------------- ----------- ------------
    Branch Instructions        inst      160,576
    Branch Efficiency             %        80.50
    Waves Per SM                            0.25
    Duration                     us       500.00
    ------------------- ----------- ------------

    OPT   Est. Speedup: 12%
          This kernel could be faster by a factor of 2

  step(float *, int) (4, 1, 1)x(256, 1, 1), Context 1, Stream 7, Device 0, CC 9.0
    Section: Speed
    ----------- ----------- ------------
    Metric Name Metric Unit Metric Value
    ----------- ----------- ------------
    Duration             ms         1.50
    ----------- ----------- ------------
"""

NCU_CSV = """==PROF== Disconnected from process 5
"ID","Process ID","Kernel Name","Device","CC","Metric Name","Metric Unit","Metric Value","Rule Name"
"0","5","step(float *, int)","0","9.0","Branch Instructions","inst","160,576",
"0","5","step(float *, int)","0","9.0","Branch Efficiency","%","80.50",
"0","5","step(float *, int)","0","9.0","Waves Per SM","","0.25",
"0","5","step(float *, int)","0","9.0","Duration","us","500.00",
"0","5","step(float *, int)","0","9.0","","","","Bottleneck"
"1","5","step(float *, int)","0","9.0","Duration","ms","1.50",
"""

NCU_RAW = """[5] demo@127.0.0.1
  void ns::add<float, 4>(T1 *) (4, 1, 1)x(256, 1, 1), Context 1, Stream 7, Device 1, CC 8.6
    Metric Name                     Metric Unit Metric Value
    ------------------------------ ------------ ------------
    dram__bytes.sum.per_second     Gbyte/second       310.25
    device__attribute_display_name                  RTX 9090
    ------------------------------ ------------ ------------
"""

NCU_SUMMARY = """[5] demo@127.0.0.1
  Device 0, CC 8.6
    scale_rows (4, 1, 1)x(32, 1, 1), Invocations 12
      Section: Occupancy
      -------------- ----------- ------- ------- -------
      Metric Name    Metric Unit Minimum Maximum Average
      -------------- ----------- ------- ------- -------
      Block Limit SM       block   12.00   20.00   16.50
      -------------- ----------- ------- ------- -------
"""

NCU_RAW_CSV = """"ID","Process ID","Kernel Name","CC","dram__bytes.sum","sm__cycles_active.avg"
"","","","","Mbyte","cycle"
"0","5","k(int)","8.6","12.50","1,024"
"""

RMA_HEADER = "DataSize/B,Npus,Blocks,UBsize/KB,Bandwidth/GB/s,CoreMaxTime/us,SingleCoreTime/us\n"
RMA_ARTICLE = RMA_HEADER + "1024,2,32,16,16.384,4.25,2.0\n1048576,2,32,16,1342.177,31.5,25.0\n"
RMA_ASCEND = RMA_HEADER + "1024,2,2,16,0.9537,2.0000,2.0000,1.9000\n2048,2,2,16,1.5259,2.5000,2.4000,2.5000\n"

OSU = """# OSU MPI_Put Bandwidth Test v7.4
# Window creation: MPI_Win_allocate
# Synchronization: MPI_Win_flush
# Size      Bandwidth (MB/s)
1                       1.50
2                    3000.25
"""

CLPEAK_2_CSV = """format_version,backend,platform,device,driver,category,test,metric,unit,status,value,reason
2,"CUDA","CUDA","Card Y","r600","int_compute","integer_compute","int","gops","ok",900.5000,""
2,"CUDA","CUDA","Card Y","r600","fp_compute","bfloat16_compute","bf16","gflops","unsupported",,"old, {x}"
2,"CUDA","CUDA","Card Y","r600","latency","kernel_launch_latency","roundtrip","us","ok",6.2500,""
2,"CPU","CPU","Chip Z","","fp","single_precision_compute_avx2_fma","float MT","gflops","ok",640.0000,""
2,"CPU","CPU","Chip Z","","latency","memory_latency","L1","ns","ok",1.2500,""
"""


def _as_json(row):
    fields = {key: text for key, text in row.items() if key not in ("format_version", "value")}
    return json.dumps(fields | ({"value": float(row["value"])} if row["value"] else {}), separators=",:")


CLPEAK_2_JSON = (
    '{"format_version":2,"os":"Linux x64","devices":[\n'
    '{"backend":"CUDA","platform":"CUDA","device":"Card Y","driver":"r600","props":[{"k":"CUs","v":"8"}]}\n'
    '],"entries":[\n' + ",\n".join(map(_as_json, csv.DictReader(CLPEAK_2_CSV.splitlines()))) + "\n]}\n"
)

GLMARK2_XML = """<?xml version="1.0" encoding="utf-8" standalone="yes"?>
<glmark2>
  <info><executable>glmark2-es2</executable><gl_renderer>Board X1 (rev 2, 64 bits)</gl_renderer></info>
  <benchmark>
    <name>[build] use-vbo=false</name><fps>2500</fps><frame_time>0.400</frame_time><status>Success</status>
  </benchmark>
  <benchmark>
    <name>[effect2d] duration=1:kernel=0,1;1,-4;</name>
    <fps>200</fps><frame_time>5.000</frame_time><status>Success</status>
  </benchmark>
  <benchmark>
    <name>[terrain] &lt;default&gt;</name>
    <fps>1</fps><frame_time>1250.125</frame_time><status>Success</status>
  </benchmark>
</glmark2>
"""

VKMARK = """=======================================================
    vkmark 2025.01
=======================================================
    Vendor ID:      0x13B5
    Device ID:      0x10
    Device Name:    Board V2
=======================================================
[texture] anisotropy=16: FPS: 400 FrameTime: 2.500 ms
[clear] <default>: FPS: 2000 FrameTime: 0.500 ms
=======================================================
                                   vkmark Score: 1200
=======================================================
"""

NVPROF_TRACE = """==72== Profiling result:
     Device   Context   Stream           Kernel   branch_efficiency   dram_read_throughput   dram_utilization
Card 10 (0)         1        7   step(int*, int)              60.00%             512.00MB/s            Low (1)
Card 10 (0)         1        7   step(int*, int)              90.00%             1.5000GB/s            Mid (5)
"""

NVPROF_TRACE_CSV = """==72== Profiling result:
"Device","Context","Stream","Kernel","Correlation_ID","branch_efficiency","dram_read_throughput","dram_utilization"
,,,,,%,MB/s,
"Card 10 (0)","1","7","step(int*, int)",11,60.000000,512.000000,"Low (1)"
"Card 10 (0)","1","7","step(int*, int)",19,90.000000,1536.000000,"Mid (5)"
"""

RMA_SERIES = """DataSize/B,Npus,Blocks,UBsize/KB,Bandwidth/GB/s,CoreMaxTime/us,Metric,GlobalDataSize/B,\
PerPeBandwidth/GB/s,BS,Dtype,CaseId,SingleCoreTime/us
4096,4,2,64,1.5259,10.0000,full_op,16384,0.3815,8,half,a,10.0000,9.5000
4096,4,2,64,3.8147,4.0000,comm_only,16384,0.9537,8,half,a,3.5000,4.0000
8192,4,2,64,2.5431,12.0000,full_op,32768,0.6358,16,half,b,12.0000,11.0000
"""

CSV_LOGS = {
    "clpeak_2_csv": CLPEAK_2_CSV,
    "nvprof_trace_csv": NVPROF_TRACE_CSV,
    "rma_series": RMA_SERIES,
    "glmark2_csv": GLMARK2_CSV,
    "nvprof_csv": NVPROF_CSV,
    "ncu_csv": NCU_CSV,
    "rma_article": RMA_ARTICLE,
    "rma_ascend": RMA_ASCEND,
}
TEXT_LOGS = {
    "clpeak_1": CLPEAK_1,
    "clpeak_2": CLPEAK_2,
    "glmark2": GLMARK2,
    "nvprof": NVPROF,
    "ncu": NCU,
    "osu": OSU,
    "vkmark": VKMARK,
    "nvprof_trace": NVPROF_TRACE,
}
ALL_LOGS = {**TEXT_LOGS, **CSV_LOGS, "clpeak_1_xml": CLPEAK_1_XML, "clpeak_2_xml": CLPEAK_2_XML}
ALL_LOGS |= {"clpeak_2_json": CLPEAK_2_JSON, "glmark2_xml": GLMARK2_XML}
