# x86_64, 184 bytes
   0:  mov    %edi,%r8d
   3:  shl    $0x6,%r8
   7:  vbroadcastss (%rsi),%zmm2
   d:  lea    (%rdx,%r8,1),%rax
  11:  vxorps %xmm0,%xmm0,%xmm0
  15:  vfmadd231ps (%rax),%zmm2,%zmm0
  1b:  lea    0xa200(%rdx,%r8,1),%rdi
  23:  add    $0x200,%rax
  29:  lea    0x4(%rsi),%rdx
  2d:  nopl   (%rax)
  30:  vbroadcastss (%rdx),%zmm1
  36:  vbroadcastss 0x4(%rdx),%zmm2
  3d:  vfmadd231ps (%rax),%zmm1,%zmm0
  43:  vbroadcastss 0x8(%rdx),%zmm3
  4a:  vbroadcastss 0xc(%rdx),%zmm4
  51:  vbroadcastss 0x10(%rdx),%zmm5
  58:  vbroadcastss 0x14(%rdx),%zmm6
  5f:  vfmadd231ps 0x200(%rax),%zmm2,%zmm0
  66:  vbroadcastss 0x18(%rdx),%zmm7
  6d:  vbroadcastss 0x1c(%rdx),%zmm1
  74:  add    $0x1000,%rax
  7a:  add    $0x20,%rdx
  7e:  vfmadd231ps -0xc00(%rax),%zmm3,%zmm0
  85:  vfmadd231ps -0xa00(%rax),%zmm4,%zmm0
  8c:  vfmadd231ps -0x800(%rax),%zmm5,%zmm0
  93:  vfmadd231ps -0x600(%rax),%zmm6,%zmm0
  9a:  vfmadd231ps -0x400(%rax),%zmm7,%zmm0
  a1:  vfmadd231ps -0x200(%rax),%zmm1,%zmm0
  a8:  cmp    %rax,%rdi
  ab:  jne    30 <kernel+0x30>
  ad:  vmovaps %zmm0,(%rcx,%r8,1)
  b4:  vzeroupper
  b7:  ret
