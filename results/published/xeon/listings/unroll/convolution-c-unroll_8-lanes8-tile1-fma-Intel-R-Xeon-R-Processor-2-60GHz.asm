# x86_64, 192 bytes
   0:  mov    %edi,%r8d
   3:  shl    $0x5,%r8
   7:  vbroadcastss (%rsi),%ymm2
   c:  lea    (%rdx,%r8,1),%rax
  10:  vxorps %xmm0,%xmm0,%xmm0
  14:  vfmadd231ps (%rax),%ymm2,%ymm0
  19:  lea    0xa200(%rdx,%r8,1),%rdi
  21:  add    $0x200,%rax
  27:  lea    0x4(%rsi),%rdx
  2b:  nopl   0x0(%rax,%rax,1)
  30:  vbroadcastss (%rdx),%ymm1
  35:  vbroadcastss 0x4(%rdx),%ymm2
  3b:  vfmadd231ps (%rax),%ymm1,%ymm0
  40:  vbroadcastss 0x8(%rdx),%ymm3
  46:  vbroadcastss 0xc(%rdx),%ymm4
  4c:  vbroadcastss 0x10(%rdx),%ymm5
  52:  vbroadcastss 0x14(%rdx),%ymm6
  58:  vfmadd231ps 0x200(%rax),%ymm2,%ymm0
  61:  vbroadcastss 0x18(%rdx),%ymm7
  67:  vbroadcastss 0x1c(%rdx),%ymm1
  6d:  add    $0x1000,%rax
  73:  add    $0x20,%rdx
  77:  vfmadd231ps -0xc00(%rax),%ymm3,%ymm0
  80:  vfmadd231ps -0xa00(%rax),%ymm4,%ymm0
  89:  vfmadd231ps -0x800(%rax),%ymm5,%ymm0
  92:  vfmadd231ps -0x600(%rax),%ymm6,%ymm0
  9b:  vfmadd231ps -0x400(%rax),%ymm7,%ymm0
  a4:  vfmadd231ps -0x200(%rax),%ymm1,%ymm0
  ad:  cmp    %rax,%rdi
  b0:  jne    30 <kernel+0x30>
  b6:  vmovaps %ymm0,(%rcx,%r8,1)
  bc:  vzeroupper
  bf:  ret
