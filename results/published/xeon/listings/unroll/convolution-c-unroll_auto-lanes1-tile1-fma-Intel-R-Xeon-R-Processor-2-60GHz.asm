# x86_64, 66 bytes
   0:  mov    %edi,%edi
   2:  lea    0x0(,%rdi,4),%r8
   a:  lea    (%rdx,%r8,1),%rax
   e:  vxorps %xmm0,%xmm0,%xmm0
  12:  lea    0xa200(%rdx,%r8,1),%rdx
  1a:  nopw   0x0(%rax,%rax,1)
  20:  vmovss (%rsi),%xmm1
  24:  add    $0x200,%rax
  2a:  vfmadd231ss -0x200(%rax),%xmm1,%xmm0
  33:  add    $0x4,%rsi
  37:  cmp    %rax,%rdx
  3a:  jne    20 <kernel+0x20>
  3c:  vmovss %xmm0,(%rcx,%rdi,4)
  41:  ret
