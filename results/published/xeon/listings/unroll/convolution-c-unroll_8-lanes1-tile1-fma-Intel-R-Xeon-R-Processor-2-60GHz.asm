# x86_64, 177 bytes
   0:  mov    %edi,%r8d
   3:  lea    0x0(,%r8,4),%rdi
   b:  vmovss (%rsi),%xmm2
   f:  lea    (%rdx,%rdi,1),%rax
  13:  vxorps %xmm0,%xmm0,%xmm0
  17:  vfmadd231ss (%rax),%xmm2,%xmm0
  1c:  lea    0xa200(%rdx,%rdi,1),%rdi
  24:  add    $0x200,%rax
  2a:  lea    0x4(%rsi),%rdx
  2e:  xchg   %ax,%ax
  30:  vmovss (%rdx),%xmm1
  34:  vmovss 0x4(%rdx),%xmm2
  39:  vfmadd231ss (%rax),%xmm1,%xmm0
  3e:  vmovss 0x8(%rdx),%xmm3
  43:  vmovss 0xc(%rdx),%xmm4
  48:  vmovss 0x10(%rdx),%xmm5
  4d:  vmovss 0x14(%rdx),%xmm6
  52:  vfmadd231ss 0x200(%rax),%xmm2,%xmm0
  5b:  vmovss 0x18(%rdx),%xmm7
  60:  vmovss 0x1c(%rdx),%xmm1
  65:  add    $0x1000,%rax
  6b:  add    $0x20,%rdx
  6f:  vfmadd231ss -0xc00(%rax),%xmm3,%xmm0
  78:  vfmadd231ss -0xa00(%rax),%xmm4,%xmm0
  81:  vfmadd231ss -0x800(%rax),%xmm5,%xmm0
  8a:  vfmadd231ss -0x600(%rax),%xmm6,%xmm0
  93:  vfmadd231ss -0x400(%rax),%xmm7,%xmm0
  9c:  vfmadd231ss -0x200(%rax),%xmm1,%xmm0
  a5:  cmp    %rax,%rdi
  a8:  jne    30 <kernel+0x30>
  aa:  vmovss %xmm0,(%rcx,%r8,4)
  b0:  ret
