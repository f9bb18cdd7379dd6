# x86_64, 198 bytes
   0:  push   %rbp
   1:  mov    %rsp,%rbp
   4:  mov    %edi,-0x14(%rbp)
   7:  mov    %rsi,-0x20(%rbp)
   b:  mov    %rdx,-0x28(%rbp)
   f:  mov    %rcx,-0x30(%rbp)
  13:  movl   $0x0,-0x4(%rbp)
  1a:  jmp    b5 <kernel+0xb5>
  1f:  mov    -0x4(%rbp),%eax
  22:  cltq
  24:  lea    0x0(,%rax,4),%rdx
  2c:  mov    -0x20(%rbp),%rax
  30:  add    %rdx,%rax
  33:  mov    (%rax),%eax
  35:  mov    %eax,-0x8(%rbp)
  38:  mov    -0x4(%rbp),%eax
  3b:  cltq
  3d:  mov    -0x28(%rbp),%rdx
  41:  add    %rdx,%rax
  44:  movzbl (%rax),%eax
  47:  test   %al,%al
  49:  jne    73 <kernel+0x73>
  4b:  movl   $0x0,-0xc(%rbp)
  52:  jmp    69 <kernel+0x69>
  54:  mov    -0x8(%rbp),%eax
  57:  shr    $0x5,%eax
  5a:  xor    -0x8(%rbp),%eax
  5d:  imul   $0x2c1b3c6d,%eax,%eax
  63:  mov    %eax,-0x8(%rbp)
  66:  incl   -0xc(%rbp)
  69:  mov    -0xc(%rbp),%eax
  6c:  cmp    -0x14(%rbp),%eax
  6f:  jl     54 <kernel+0x54>
  71:  jmp    99 <kernel+0x99>
  73:  movl   $0x0,-0x10(%rbp)
  7a:  jmp    91 <kernel+0x91>
  7c:  mov    -0x8(%rbp),%eax
  7f:  shl    $0x5,%eax
  82:  xor    -0x8(%rbp),%eax
  85:  imul   $0x2d3e81d5,%eax,%eax
  8b:  mov    %eax,-0x8(%rbp)
  8e:  incl   -0x10(%rbp)
  91:  mov    -0x10(%rbp),%eax
  94:  cmp    -0x14(%rbp),%eax
  97:  jl     7c <kernel+0x7c>
  99:  mov    -0x4(%rbp),%eax
  9c:  cltq
  9e:  lea    0x0(,%rax,4),%rdx
  a6:  mov    -0x30(%rbp),%rax
  aa:  add    %rdx,%rax
  ad:  mov    -0x8(%rbp),%edx
  b0:  mov    %edx,(%rax)
  b2:  incl   -0x4(%rbp)
  b5:  cmpl   $0x3ff,-0x4(%rbp)
  bc:  jle    1f <kernel+0x1f>
  c2:  nop
  c3:  nop
  c4:  pop    %rbp
  c5:  ret
