# x86_64, 191 bytes
   0:  vmovss (%rdx),%xmm2
   4:  vmovss 0x0(%rip),%xmm1        # c <kernel+0xc>
   c:  mov    %edi,%edx
   e:  vmovaps %xmm2,%xmm0
  12:  vfmadd132ss (%rsi,%rdx,4),%xmm1,%xmm0
  18:  mov    $0xf0,%eax
  1d:  vfmadd132ss %xmm2,%xmm1,%xmm0
  22:  vfmadd132ss %xmm2,%xmm1,%xmm0
  27:  vfmadd132ss %xmm2,%xmm1,%xmm0
  2c:  vfmadd132ss %xmm2,%xmm1,%xmm0
  31:  vfmadd132ss %xmm2,%xmm1,%xmm0
  36:  vfmadd132ss %xmm2,%xmm1,%xmm0
  3b:  vfmadd132ss %xmm2,%xmm1,%xmm0
  40:  vfmadd132ss %xmm2,%xmm1,%xmm0
  45:  vfmadd132ss %xmm2,%xmm1,%xmm0
  4a:  vfmadd132ss %xmm2,%xmm1,%xmm0
  4f:  nop
  50:  vfmadd132ss %xmm2,%xmm1,%xmm0
  55:  vfmadd132ss %xmm2,%xmm1,%xmm0
  5a:  vfmadd132ss %xmm2,%xmm1,%xmm0
  5f:  vfmadd132ss %xmm2,%xmm1,%xmm0
  64:  vfmadd132ss %xmm2,%xmm1,%xmm0
  69:  vfmadd132ss %xmm2,%xmm1,%xmm0
  6e:  vfmadd132ss %xmm2,%xmm1,%xmm0
  73:  vfmadd132ss %xmm2,%xmm1,%xmm0
  78:  vfmadd132ss %xmm2,%xmm1,%xmm0
  7d:  vfmadd132ss %xmm2,%xmm1,%xmm0
  82:  vfmadd132ss %xmm2,%xmm1,%xmm0
  87:  vfmadd132ss %xmm2,%xmm1,%xmm0
  8c:  vfmadd132ss %xmm2,%xmm1,%xmm0
  91:  vfmadd132ss %xmm2,%xmm1,%xmm0
  96:  vfmadd132ss %xmm2,%xmm1,%xmm0
  9b:  vfmadd132ss %xmm2,%xmm1,%xmm0
  a0:  vfmadd132ss %xmm2,%xmm1,%xmm0
  a5:  vfmadd132ss %xmm2,%xmm1,%xmm0
  aa:  vfmadd132ss %xmm2,%xmm1,%xmm0
  af:  vfmadd132ss %xmm2,%xmm1,%xmm0
  b4:  sub    $0x14,%eax
  b7:  jne    50 <kernel+0x50>
  b9:  vmovss %xmm0,(%rcx,%rdx,4)
  be:  ret
