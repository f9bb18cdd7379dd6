# x86_64, 259 bytes
   0:  mov    %edi,%r9d
   3:  imul   $0x65,%r9,%rax
   7:  vxorps %xmm0,%xmm0,%xmm0
   b:  shl    $0x5,%rax
   f:  vmovaps (%rsi,%rax,1),%ymm2
  14:  vmovaps 0x20(%rsi,%rax,1),%ymm3
  1a:  vfmadd231ps (%rdx,%rax,1),%ymm2,%ymm0
  20:  vmovaps 0x40(%rsi,%rax,1),%ymm4
  26:  vmovaps 0x60(%rsi,%rax,1),%ymm5
  2c:  vmovaps 0x80(%rsi,%rax,1),%ymm6
  35:  lea    0xca0(%rax),%rdi
  3c:  vfmadd231ps 0x20(%rdx,%rax,1),%ymm3,%ymm0
  43:  vfmadd231ps 0x40(%rdx,%rax,1),%ymm4,%ymm0
  4a:  vfmadd231ps 0x60(%rdx,%rax,1),%ymm5,%ymm0
  51:  vfmadd231ps 0x80(%rdx,%rax,1),%ymm6,%ymm0
  5b:  add    $0xa0,%rax
  61:  nopl   0x0(%rax)
  68:  vmovaps (%rsi,%rax,1),%ymm1
  6d:  vmovaps 0x20(%rsi,%rax,1),%ymm2
  73:  vfmadd231ps (%rdx,%rax,1),%ymm1,%ymm0
  79:  vmovaps 0x40(%rsi,%rax,1),%ymm3
  7f:  vmovaps 0x60(%rsi,%rax,1),%ymm4
  85:  vmovaps 0x80(%rsi,%rax,1),%ymm5
  8e:  vmovaps 0xa0(%rsi,%rax,1),%ymm6
  97:  vfmadd231ps 0x20(%rdx,%rax,1),%ymm2,%ymm0
  9e:  vmovaps 0xc0(%rsi,%rax,1),%ymm7
  a7:  vmovaps 0xe0(%rsi,%rax,1),%ymm1
  b0:  vfmadd231ps 0x40(%rdx,%rax,1),%ymm3,%ymm0
  b7:  vfmadd231ps 0x60(%rdx,%rax,1),%ymm4,%ymm0
  be:  vfmadd231ps 0x80(%rdx,%rax,1),%ymm5,%ymm0
  c8:  vfmadd231ps 0xa0(%rdx,%rax,1),%ymm6,%ymm0
  d2:  vfmadd231ps 0xc0(%rdx,%rax,1),%ymm7,%ymm0
  dc:  vfmadd231ps 0xe0(%rdx,%rax,1),%ymm1,%ymm0
  e6:  add    $0x100,%rax
  ec:  cmp    %rax,%rdi
  ef:  jne    68 <kernel+0x68>
  f5:  shl    $0x5,%r9
  f9:  vmovaps %ymm0,(%rcx,%r9,1)
  ff:  vzeroupper
 102:  ret
