# x86_64, 117 bytes
   0:  mov    %edi,%eax
   2:  shr    $0x7,%eax
   5:  mov    %rax,%r8
   8:  imul   $0x1f4,%rax,%rax
   f:  and    $0x7f,%edi
  12:  shl    $0x7,%r8
  16:  add    %rax,%rsi
  19:  vmovss (%rsi),%xmm3
  1d:  add    %rdi,%r8
  20:  shl    $0x2,%rdi
  24:  lea    (%rdx,%rdi,1),%rax
  28:  vxorps %xmm0,%xmm0,%xmm0
  2c:  vfmadd231ss (%rax),%xmm3,%xmm0
  31:  lea    0xfa00(%rdx,%rdi,1),%rdx
  39:  add    $0x4,%rsi
  3d:  add    $0x200,%rax
  43:  nopl   0x0(%rax,%rax,1)
  48:  vmovss (%rsi),%xmm1
  4c:  vmovss 0x4(%rsi),%xmm2
  51:  vfmadd231ss (%rax),%xmm1,%xmm0
  56:  add    $0x400,%rax
  5c:  add    $0x8,%rsi
  60:  vfmadd231ss -0x200(%rax),%xmm2,%xmm0
  69:  cmp    %rax,%rdx
  6c:  jne    48 <kernel+0x48>
  6e:  vmovss %xmm0,(%rcx,%r8,4)
  74:  ret
