# x86_64, 99 bytes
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
  44:  vfmadd132ss %xmm2,%xmm1,%xmm0
  49:  vfmadd132ss %xmm2,%xmm1,%xmm0
  4e:  vfmadd132ss %xmm2,%xmm1,%xmm0
  53:  vfmadd132ss %xmm2,%xmm1,%xmm0
  58:  sub    $0x8,%eax
  5b:  jne    30 <kernel+0x30>
  5d:  vmovss %xmm0,(%rcx,%rdx,4)
  62:  ret
