# x86_64, 106 bytes
   0:  mov    %edi,%r8d
   3:  imul   $0x65,%r8,%rax
   7:  vxorps %xmm0,%xmm0,%xmm0
   b:  shl    $0x2,%rax
   f:  vmovss (%rsi,%rax,1),%xmm5
  14:  lea    0x194(%rax),%rdi
  1b:  vfmadd231ss (%rdx,%rax,1),%xmm5,%xmm0
  21:  add    $0x4,%rax
  25:  nopl   (%rax)
  28:  vmovss (%rsi,%rax,1),%xmm1
  2d:  vmovss 0x4(%rsi,%rax,1),%xmm2
  33:  vfmadd231ss (%rdx,%rax,1),%xmm1,%xmm0
  39:  vmovss 0x8(%rsi,%rax,1),%xmm3
  3f:  vmovss 0xc(%rsi,%rax,1),%xmm4
  45:  vfmadd231ss 0x4(%rdx,%rax,1),%xmm2,%xmm0
  4c:  vfmadd231ss 0x8(%rdx,%rax,1),%xmm3,%xmm0
  53:  vfmadd231ss 0xc(%rdx,%rax,1),%xmm4,%xmm0
  5a:  add    $0x10,%rax
  5e:  cmp    %rax,%rdi
  61:  jne    28 <kernel+0x28>
  63:  vmovss %xmm0,(%rcx,%r8,4)
  69:  ret
