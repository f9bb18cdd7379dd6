# x86_64, 83 bytes
   0:  mov    %edi,%eax
   2:  shr    $0x7,%eax
   5:  mov    %rax,%r8
   8:  imul   $0x1f4,%rax,%rax
   f:  and    $0x7f,%edi
  12:  shl    $0x7,%r8
  16:  add    %rdi,%r8
  19:  shl    $0x2,%rdi
  1d:  add    %rax,%rsi
  20:  vxorps %xmm0,%xmm0,%xmm0
  24:  lea    (%rdx,%rdi,1),%rax
  28:  lea    0xfa00(%rdx,%rdi,1),%rdx
  30:  vmovss (%rsi),%xmm1
  34:  add    $0x200,%rax
  3a:  vfmadd231ss -0x200(%rax),%xmm1,%xmm0
  43:  add    $0x4,%rsi
  47:  cmp    %rax,%rdx
  4a:  jne    30 <kernel+0x30>
  4c:  vmovss %xmm0,(%rcx,%r8,4)
  52:  ret
