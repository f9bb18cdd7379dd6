# x86_64, 145 bytes
   0:  mov    %edi,%eax
   2:  shr    $0x7,%eax
   5:  mov    %rax,%r8
   8:  imul   $0x1f4,%rax,%rax
   f:  and    $0x7f,%edi
  12:  shl    $0x7,%r8
  16:  add    %rax,%rsi
  19:  vmovss (%rsi),%xmm5
  1d:  add    %rdi,%r8
  20:  shl    $0x2,%rdi
  24:  lea    (%rdx,%rdi,1),%rax
  28:  vxorps %xmm0,%xmm0,%xmm0
  2c:  vfmadd231ss (%rax),%xmm5,%xmm0
  31:  lea    0xfa00(%rdx,%rdi,1),%rdx
  39:  add    $0x4,%rsi
  3d:  add    $0x200,%rax
  43:  nopl   0x0(%rax,%rax,1)
  48:  vmovss (%rsi),%xmm1
  4c:  vmovss 0x4(%rsi),%xmm2
  51:  vfmadd231ss (%rax),%xmm1,%xmm0
  56:  vmovss 0x8(%rsi),%xmm3
  5b:  vmovss 0xc(%rsi),%xmm4
  60:  add    $0x800,%rax
  66:  add    $0x10,%rsi
  6a:  vfmadd231ss -0x600(%rax),%xmm2,%xmm0
  73:  vfmadd231ss -0x400(%rax),%xmm3,%xmm0
  7c:  vfmadd231ss -0x200(%rax),%xmm4,%xmm0
  85:  cmp    %rax,%rdx
  88:  jne    48 <kernel+0x48>
  8a:  vmovss %xmm0,(%rcx,%r8,4)
  90:  ret
