# x86_64, 182 bytes
   0:  shl    $0xe,%edx
   3:  lea    0x4000(%rdx),%eax
   9:  cmp    $0x4000,%eax
   e:  mov    $0x4000,%ecx
  13:  cmovl  %eax,%ecx
  16:  cmp    %ecx,%edx
  18:  jge    0xb5
  1e:  mov    (%rdi),%r9
  21:  movslq %edx,%r10
  24:  movslq %ecx,%r8
  27:  nopw   0x0(%rax,%rax,1)
  30:  mov    0x10(%r9),%rsi
  34:  mov    0x20(%r9),%rdi
  38:  add    $0x8,%rsi
  3c:  vxorps %xmm0,%xmm0,%xmm0
  40:  mov    $0x2880,%edx
  45:  mov    %r10d,%ecx
  48:  nopl   0x0(%rax,%rax,1)
  50:  movslq %ecx,%rcx
  53:  vmovss -0x8(%rsi),%xmm1
  58:  vmovss -0x4(%rsi),%xmm2
  5d:  vmulss (%rdi,%rcx,4),%xmm1,%xmm1
  62:  lea    0x80(%rcx),%eax
  68:  cltq
  6a:  vmulss (%rdi,%rax,4),%xmm2,%xmm2
  6f:  vaddss %xmm1,%xmm0,%xmm0
  73:  vaddss %xmm2,%xmm0,%xmm0
  77:  vmovss (%rsi),%xmm1
  7b:  lea    0x100(%rcx),%eax
  81:  cltq
  83:  vmulss (%rdi,%rax,4),%xmm1,%xmm1
  88:  vaddss %xmm1,%xmm0,%xmm0
  8c:  add    $0xc,%rsi
  90:  add    $0x180,%ecx
  96:  add    $0xfffffffffffffe80,%rdx
  9d:  jne    0x50
  9f:  mov    0x30(%r9),%rax
  a3:  vmovss %xmm0,(%rax,%r10,4)
  a9:  inc    %r10
  ac:  cmp    %r8,%r10
  af:  jne    0x30
  b5:  ret
