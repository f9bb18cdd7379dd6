# x86_64, 93 bytes
   0:  mov    %edi,%r8d
   3:  lea    0x0(,%r8,4),%rdi
   b:  vmovss (%rsi),%xmm3
   f:  lea    (%rdx,%rdi,1),%rax
  13:  vxorps %xmm0,%xmm0,%xmm0
  17:  vfmadd231ss (%rax),%xmm3,%xmm0
  1c:  lea    0xa200(%rdx,%rdi,1),%rdi
  24:  add    $0x200,%rax
  2a:  lea    0x4(%rsi),%rdx
  2e:  xchg   %ax,%ax
  30:  vmovss (%rdx),%xmm1
  34:  vmovss 0x4(%rdx),%xmm2
  39:  vfmadd231ss (%rax),%xmm1,%xmm0
  3e:  add    $0x400,%rax
  44:  add    $0x8,%rdx
  48:  vfmadd231ss -0x200(%rax),%xmm2,%xmm0
  51:  cmp    %rax,%rdi
  54:  jne    30 <kernel+0x30>
  56:  vmovss %xmm0,(%rcx,%r8,4)
  5c:  ret
