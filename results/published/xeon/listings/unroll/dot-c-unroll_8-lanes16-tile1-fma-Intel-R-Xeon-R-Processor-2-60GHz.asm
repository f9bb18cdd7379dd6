# x86_64, 268 bytes
   0:  mov    %edi,%r9d
   3:  imul   $0x65,%r9,%rax
   7:  vxorps %xmm0,%xmm0,%xmm0
   b:  shl    $0x6,%rax
   f:  vmovaps (%rsi,%rax,1),%zmm2
  16:  vmovaps 0x40(%rsi,%rax,1),%zmm3
  1e:  vfmadd231ps (%rdx,%rax,1),%zmm2,%zmm0
  25:  vmovaps 0x80(%rsi,%rax,1),%zmm4
  2d:  vmovaps 0xc0(%rsi,%rax,1),%zmm5
  35:  vmovaps 0x100(%rsi,%rax,1),%zmm6
  3d:  lea    0x1940(%rax),%rdi
  44:  vfmadd231ps 0x40(%rdx,%rax,1),%zmm3,%zmm0
  4c:  vfmadd231ps 0x80(%rdx,%rax,1),%zmm4,%zmm0
  54:  vfmadd231ps 0xc0(%rdx,%rax,1),%zmm5,%zmm0
  5c:  vfmadd231ps 0x100(%rdx,%rax,1),%zmm6,%zmm0
  64:  add    $0x140,%rax
  6a:  nopw   0x0(%rax,%rax,1)
  70:  vmovaps (%rsi,%rax,1),%zmm1
  77:  vmovaps 0x40(%rsi,%rax,1),%zmm2
  7f:  vfmadd231ps (%rdx,%rax,1),%zmm1,%zmm0
  86:  vmovaps 0x80(%rsi,%rax,1),%zmm3
  8e:  vmovaps 0xc0(%rsi,%rax,1),%zmm4
  96:  vmovaps 0x100(%rsi,%rax,1),%zmm5
  9e:  vmovaps 0x140(%rsi,%rax,1),%zmm6
  a6:  vfmadd231ps 0x40(%rdx,%rax,1),%zmm2,%zmm0
  ae:  vmovaps 0x180(%rsi,%rax,1),%zmm7
  b6:  vmovaps 0x1c0(%rsi,%rax,1),%zmm1
  be:  vfmadd231ps 0x80(%rdx,%rax,1),%zmm3,%zmm0
  c6:  vfmadd231ps 0xc0(%rdx,%rax,1),%zmm4,%zmm0
  ce:  vfmadd231ps 0x100(%rdx,%rax,1),%zmm5,%zmm0
  d6:  vfmadd231ps 0x140(%rdx,%rax,1),%zmm6,%zmm0
  de:  vfmadd231ps 0x180(%rdx,%rax,1),%zmm7,%zmm0
  e6:  vfmadd231ps 0x1c0(%rdx,%rax,1),%zmm1,%zmm0
  ee:  add    $0x200,%rax
  f4:  cmp    %rax,%rdi
  f7:  jne    70 <kernel+0x70>
  fd:  shl    $0x6,%r9
 101:  vmovaps %zmm0,(%rcx,%r9,1)
 108:  vzeroupper
 10b:  ret
