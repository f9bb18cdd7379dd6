# x86_64, 117 bytes
   0:  push   %rbp
   1:  mov    %rsp,%rbp
   4:  mov    %edi,-0x14(%rbp)
   7:  mov    %rsi,-0x20(%rbp)
   b:  mov    %rdx,-0x28(%rbp)
   f:  mov    %rcx,-0x30(%rbp)
  13:  movl   $0x0,-0x4(%rbp)
  1a:  jmp    68 <kernel+0x68>
  1c:  mov    -0x4(%rbp),%eax
  1f:  cltq
  21:  mov    -0x28(%rbp),%rdx
  25:  add    %rdx,%rax
  28:  movzbl (%rax),%eax
  2b:  test   %al,%al
  2d:  jne    4b <kernel+0x4b>
  2f:  mov    -0x4(%rbp),%eax
  32:  cltq
  34:  lea    0x0(,%rax,4),%rdx
  3c:  mov    -0x30(%rbp),%rax
  40:  add    %rdx,%rax
  43:  movl   $0x0,(%rax)
  49:  jmp    65 <kernel+0x65>
  4b:  mov    -0x4(%rbp),%eax
  4e:  cltq
  50:  lea    0x0(,%rax,4),%rdx
  58:  mov    -0x30(%rbp),%rax
  5c:  add    %rdx,%rax
  5f:  movl   $0x1,(%rax)
  65:  incl   -0x4(%rbp)
  68:  cmpl   $0x3ff,-0x4(%rbp)
  6f:  jle    1c <kernel+0x1c>
  71:  nop
  72:  nop
  73:  pop    %rbp
  74:  ret
