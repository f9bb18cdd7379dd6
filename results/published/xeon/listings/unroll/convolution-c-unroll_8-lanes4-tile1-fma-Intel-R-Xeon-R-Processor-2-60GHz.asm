# x86_64, 189 bytes
   0:  mov    %edi,%r8d
   3:  shl    $0x4,%r8
   7:  vbroadcastss (%rsi),%xmm2
   c:  lea    (%rdx,%r8,1),%rax
  10:  vxorps %xmm0,%xmm0,%xmm0
  14:  vfmadd231ps (%rax),%xmm2,%xmm0
  19:  lea    0xa200(%rdx,%r8,1),%rdi
  21:  add    $0x200,%rax
  27:  lea    0x4(%rsi),%rdx
  2b:  nopl   0x0(%rax,%rax,1)
  30:  vbroadcastss (%rdx),%xmm1
  35:  vbroadcastss 0x4(%rdx),%xmm2
  3b:  vfmadd231ps (%rax),%xmm1,%xmm0
  40:  vbroadcastss 0x8(%rdx),%xmm3
  46:  vbroadcastss 0xc(%rdx),%xmm4
  4c:  vbroadcastss 0x10(%rdx),%xmm5
  52:  vbroadcastss 0x14(%rdx),%xmm6
  58:  vfmadd231ps 0x200(%rax),%xmm2,%xmm0
  61:  vbroadcastss 0x18(%rdx),%xmm7
  67:  vbroadcastss 0x1c(%rdx),%xmm1
  6d:  add    $0x1000,%rax
  73:  add    $0x20,%rdx
  77:  vfmadd231ps -0xc00(%rax),%xmm3,%xmm0
  80:  vfmadd231ps -0xa00(%rax),%xmm4,%xmm0
  89:  vfmadd231ps -0x800(%rax),%xmm5,%xmm0
  92:  vfmadd231ps -0x600(%rax),%xmm6,%xmm0
  9b:  vfmadd231ps -0x400(%rax),%xmm7,%xmm0
  a4:  vfmadd231ps -0x200(%rax),%xmm1,%xmm0
  ad:  cmp    %rax,%rdi
  b0:  jne    30 <kernel+0x30>
  b6:  vmovaps %xmm0,(%rcx,%r8,1)
  bc:  ret
