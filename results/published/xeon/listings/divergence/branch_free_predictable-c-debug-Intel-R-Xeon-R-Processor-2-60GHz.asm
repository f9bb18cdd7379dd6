# x86_64, 212 bytes
   0:  push   %rbp
   1:  mov    %rsp,%rbp
   4:  mov    %edi,-0x24(%rbp)
   7:  mov    %rsi,-0x30(%rbp)
   b:  mov    %rdx,-0x38(%rbp)
   f:  mov    %rcx,-0x40(%rbp)
  13:  movl   $0x0,-0x4(%rbp)
  1a:  jmp    c3 <kernel+0xc3>
  1f:  mov    -0x4(%rbp),%eax
  22:  cltq
  24:  lea    0x0(,%rax,4),%rdx
  2c:  mov    -0x30(%rbp),%rax
  30:  add    %rdx,%rax
  33:  mov    (%rax),%eax
  35:  mov    %eax,-0x8(%rbp)
  38:  mov    -0x8(%rbp),%eax
  3b:  mov    %eax,-0xc(%rbp)
  3e:  movl   $0x0,-0x10(%rbp)
  45:  jmp    6e <kernel+0x6e>
  47:  mov    -0x8(%rbp),%eax
  4a:  shr    $0x5,%eax
  4d:  xor    -0x8(%rbp),%eax
  50:  imul   $0x2c1b3c6d,%eax,%eax
  56:  mov    %eax,-0x8(%rbp)
  59:  mov    -0xc(%rbp),%eax
  5c:  shl    $0x5,%eax
  5f:  xor    -0xc(%rbp),%eax
  62:  imul   $0x2d3e81d5,%eax,%eax
  68:  mov    %eax,-0xc(%rbp)
  6b:  incl   -0x10(%rbp)
  6e:  mov    -0x10(%rbp),%eax
  71:  cmp    -0x24(%rbp),%eax
  74:  jl     47 <kernel+0x47>
  76:  mov    -0x4(%rbp),%eax
  79:  cltq
  7b:  mov    -0x38(%rbp),%rdx
  7f:  add    %rdx,%rax
  82:  movzbl (%rax),%eax
  85:  test   %al,%al
  87:  setne  %al
  8a:  movzbl %al,%eax
  8d:  neg    %eax
  8f:  mov    %eax,-0x14(%rbp)
  92:  mov    -0x14(%rbp),%eax
  95:  not    %eax
  97:  and    -0x8(%rbp),%eax
  9a:  mov    %eax,%edx
  9c:  mov    -0xc(%rbp),%eax
  9f:  and    -0x14(%rbp),%eax
  a2:  or     %edx,%eax
  a4:  mov    %eax,-0x8(%rbp)
  a7:  mov    -0x4(%rbp),%eax
  aa:  cltq
  ac:  lea    0x0(,%rax,4),%rdx
  b4:  mov    -0x40(%rbp),%rax
  b8:  add    %rdx,%rax
  bb:  mov    -0x8(%rbp),%edx
  be:  mov    %edx,(%rax)
  c0:  incl   -0x4(%rbp)
  c3:  cmpl   $0x3ff,-0x4(%rbp)
  ca:  jle    1f <kernel+0x1f>
  d0:  nop
  d1:  nop
  d2:  pop    %rbp
  d3:  ret
