# x86_64, 136 bytes
   0:  mov    %rsi,%r10
   3:  xor    %r9d,%r9d
   6:  cs nopw 0x0(%rax,%rax,1)
  10:  cmpb   $0x0,(%rdx,%r9,1)
  15:  mov    (%r10,%r9,4),%eax
  19:  je     50 <kernel+0x50>
  1b:  xor    %esi,%esi
  1d:  test   %edi,%edi
  1f:  jle    3e <kernel+0x3e>
  21:  nopl   0x0(%rax)
  28:  mov    %eax,%r8d
  2b:  shl    $0x5,%r8d
  2f:  xor    %r8d,%eax
  32:  inc    %esi
  34:  imul   $0x2d3e81d5,%eax,%eax
  3a:  cmp    %esi,%edi
  3c:  jne    28 <kernel+0x28>
  3e:  mov    %eax,(%rcx,%r9,4)
  42:  inc    %r9
  45:  cmp    $0x400,%r9
  4c:  jne    10 <kernel+0x10>
  4e:  ret
  4f:  nop
  50:  test   %edi,%edi
  52:  jle    3e <kernel+0x3e>
  54:  xor    %esi,%esi
  56:  cs nopw 0x0(%rax,%rax,1)
  60:  mov    %eax,%r8d
  63:  shr    $0x5,%r8d
  67:  xor    %r8d,%eax
  6a:  inc    %esi
  6c:  imul   $0x2c1b3c6d,%eax,%eax
  72:  cmp    %esi,%edi
  74:  jne    60 <kernel+0x60>
  76:  mov    %eax,(%rcx,%r9,4)
  7a:  inc    %r9
  7d:  cmp    $0x400,%r9
  84:  jne    10 <kernel+0x10>
  86:  jmp    4e <kernel+0x4e>
