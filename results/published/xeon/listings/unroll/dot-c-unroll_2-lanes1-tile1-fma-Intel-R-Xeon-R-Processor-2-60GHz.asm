# x86_64, 80 bytes
   0:  mov    %edi,%r8d
   3:  imul   $0x65,%r8,%rax
   7:  vxorps %xmm0,%xmm0,%xmm0
   b:  shl    $0x2,%rax
   f:  vmovss (%rsi,%rax,1),%xmm3
  14:  lea    0x194(%rax),%rdi
  1b:  vfmadd231ss (%rdx,%rax,1),%xmm3,%xmm0
  21:  add    $0x4,%rax
  25:  nopl   (%rax)
  28:  vmovss (%rsi,%rax,1),%xmm1
  2d:  vmovss 0x4(%rsi,%rax,1),%xmm2
  33:  vfmadd231ss (%rdx,%rax,1),%xmm1,%xmm0
  39:  vfmadd231ss 0x4(%rdx,%rax,1),%xmm2,%xmm0
  40:  add    $0x8,%rax
  44:  cmp    %rax,%rdi
  47:  jne    28 <kernel+0x28>
  49:  vmovss %xmm0,(%rcx,%r8,4)
  4f:  ret
