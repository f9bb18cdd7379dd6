# x86_64, 79 bytes
   0:  vmovss (%rdx),%xmm2
   4:  vmovss 0x0(%rip),%xmm1        # c <kernel+0xc>
   c:  mov    %edi,%edx
   e:  vmovaps %xmm2,%xmm0
  12:  vfmadd132ss (%rsi,%rdx,4),%xmm1,%xmm0
  18:  mov    $0xf8,%eax
  1d:  vfmadd132ss %xmm2,%xmm1,%xmm0
  22:  vfmadd132ss %xmm2,%xmm1,%xmm0
  27:  nopw   0x0(%rax,%rax,1)
  30:  vfmadd132ss %xmm2,%xmm1,%xmm0
  35:  vfmadd132ss %xmm2,%xmm1,%xmm0
  3a:  vfmadd132ss %xmm2,%xmm1,%xmm0
  3f:  vfmadd132ss %xmm2,%xmm1,%xmm0
  44:  sub    $0x4,%eax
  47:  jne    30 <kernel+0x30>
  49:  vmovss %xmm0,(%rcx,%rdx,4)
  4e:  ret
