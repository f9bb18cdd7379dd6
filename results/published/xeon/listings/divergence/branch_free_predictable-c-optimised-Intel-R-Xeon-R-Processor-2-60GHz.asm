# x86_64, 102 bytes
   0:  mov    %rsi,%r9
   3:  mov    %rdx,%r10
   6:  mov    %rcx,%r11
   9:  xor    %r8d,%r8d
   c:  nopl   0x0(%rax)
  10:  mov    (%r9,%r8,4),%eax
  14:  mov    %eax,%edx
  16:  test   %edi,%edi
  18:  jle    40 <kernel+0x40>
  1a:  xor    %ecx,%ecx
  1c:  nopl   0x0(%rax)
  20:  mov    %eax,%esi
  22:  shr    $0x5,%esi
  25:  xor    %esi,%eax
  27:  mov    %edx,%esi
  29:  shl    $0x5,%esi
  2c:  xor    %esi,%edx
  2e:  inc    %ecx
  30:  imul   $0x2c1b3c6d,%eax,%eax
  36:  imul   $0x2d3e81d5,%edx,%edx
  3c:  cmp    %ecx,%edi
  3e:  jne    20 <kernel+0x20>
  40:  xor    %ecx,%ecx
  42:  cmpb   $0x0,(%r10,%r8,1)
  47:  setne  %cl
  4a:  lea    -0x1(%rcx),%esi
  4d:  neg    %ecx
  4f:  and    %esi,%eax
  51:  and    %edx,%ecx
  53:  or     %eax,%ecx
  55:  mov    %ecx,(%r11,%r8,4)
  59:  inc    %r8
  5c:  cmp    $0x400,%r8
  63:  jne    10 <kernel+0x10>
  65:  ret
