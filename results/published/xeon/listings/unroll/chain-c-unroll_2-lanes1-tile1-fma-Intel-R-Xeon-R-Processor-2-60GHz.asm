# x86_64, 53 bytes
   0:  vmovss (%rdx),%xmm2
   4:  vmovss 0x0(%rip),%xmm1        # c <kernel+0xc>
   c:  mov    %edi,%edx
   e:  vmovaps %xmm2,%xmm0
  12:  vfmadd132ss (%rsi,%rdx,4),%xmm1,%xmm0
  18:  mov    $0xfa,%eax
  1d:  nopl   (%rax)
  20:  vfmadd132ss %xmm2,%xmm1,%xmm0
  25:  vfmadd132ss %xmm2,%xmm1,%xmm0
  2a:  sub    $0x2,%eax
  2d:  jne    20 <kernel+0x20>
  2f:  vmovss %xmm0,(%rcx,%rdx,4)
  34:  ret
