# x86_64, 59 bytes
   0:  mov    %edi,%r8d
   3:  imul   $0x65,%r8,%rax
   7:  vxorps %xmm0,%xmm0,%xmm0
   b:  shl    $0x2,%rax
   f:  lea    0x194(%rax),%rdi
  16:  cs nopw 0x0(%rax,%rax,1)
  20:  vmovss (%rsi,%rax,1),%xmm1
  25:  vfmadd231ss (%rdx,%rax,1),%xmm1,%xmm0
  2b:  add    $0x4,%rax
  2f:  cmp    %rax,%rdi
  32:  jne    20 <kernel+0x20>
  34:  vmovss %xmm0,(%rcx,%r8,4)
  3a:  ret
