# x86_64, 121 bytes
   0:  mov    %edi,%r8d
   3:  lea    0x0(,%r8,4),%rdi
   b:  vmovss (%rsi),%xmm5
   f:  lea    (%rdx,%rdi,1),%rax
  13:  vxorps %xmm0,%xmm0,%xmm0
  17:  vfmadd231ss (%rax),%xmm5,%xmm0
  1c:  lea    0xa200(%rdx,%rdi,1),%rdi
  24:  add    $0x200,%rax
  2a:  lea    0x4(%rsi),%rdx
  2e:  xchg   %ax,%ax
  30:  vmovss (%rdx),%xmm1
  34:  vmovss 0x4(%rdx),%xmm2
  39:  vfmadd231ss (%rax),%xmm1,%xmm0
  3e:  vmovss 0x8(%rdx),%xmm3
  43:  vmovss 0xc(%rdx),%xmm4
  48:  add    $0x800,%rax
  4e:  add    $0x10,%rdx
  52:  vfmadd231ss -0x600(%rax),%xmm2,%xmm0
  5b:  vfmadd231ss -0x400(%rax),%xmm3,%xmm0
  64:  vfmadd231ss -0x200(%rax),%xmm4,%xmm0
  6d:  cmp    %rax,%rdi
  70:  jne    30 <kernel+0x30>
  72:  vmovss %xmm0,(%rcx,%r8,4)
  78:  ret
