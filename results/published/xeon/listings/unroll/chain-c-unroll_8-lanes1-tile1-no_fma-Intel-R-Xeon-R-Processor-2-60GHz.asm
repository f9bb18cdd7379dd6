# x86_64, 123 bytes
   0:  vmovss (%rdx),%xmm2
   4:  mov    %edi,%edx
   6:  vmulss (%rsi,%rdx,4),%xmm2,%xmm0
   b:  vmovss 0x0(%rip),%xmm1        # 13 <kernel+0x13>
  13:  mov    $0xf8,%eax
  18:  vaddss %xmm1,%xmm0,%xmm0
  1c:  vmulss %xmm0,%xmm2,%xmm0
  20:  vaddss %xmm1,%xmm0,%xmm0
  24:  vmulss %xmm0,%xmm2,%xmm0
  28:  vaddss %xmm1,%xmm0,%xmm0
  2c:  nopl   0x0(%rax)
  30:  vmulss %xmm0,%xmm2,%xmm0
  34:  vaddss %xmm1,%xmm0,%xmm0
  38:  vmulss %xmm0,%xmm2,%xmm0
  3c:  vaddss %xmm1,%xmm0,%xmm0
  40:  vmulss %xmm0,%xmm2,%xmm0
  44:  vaddss %xmm1,%xmm0,%xmm0
  48:  vmulss %xmm0,%xmm2,%xmm0
  4c:  vaddss %xmm1,%xmm0,%xmm0
  50:  vmulss %xmm0,%xmm2,%xmm0
  54:  vaddss %xmm1,%xmm0,%xmm0
  58:  vmulss %xmm0,%xmm2,%xmm0
  5c:  vaddss %xmm1,%xmm0,%xmm0
  60:  vmulss %xmm0,%xmm2,%xmm0
  64:  vaddss %xmm1,%xmm0,%xmm0
  68:  vmulss %xmm0,%xmm2,%xmm0
  6c:  vaddss %xmm1,%xmm0,%xmm0
  70:  sub    $0x8,%eax
  73:  jne    30 <kernel+0x30>
  75:  vmovss %xmm0,(%rcx,%rdx,4)
  7a:  ret
