# x86_64, 99 bytes
   0:  vmovss (%rdx),%xmm1
   4:  mov    %edi,%edx
   6:  vmovsldup %xmm1,%xmm1
   a:  vmovq  0x0(%rip),%xmm2        # 12 <kernel+0x12>
  12:  vmovq  (%rsi,%rdx,8),%xmm0
  17:  mov    $0xf8,%eax
  1c:  vfmadd132ps %xmm1,%xmm2,%xmm0
  21:  vfmadd132ps %xmm1,%xmm2,%xmm0
  26:  vfmadd132ps %xmm1,%xmm2,%xmm0
  2b:  nopl   0x0(%rax,%rax,1)
  30:  vfmadd132ps %xmm1,%xmm2,%xmm0
  35:  vfmadd132ps %xmm1,%xmm2,%xmm0
  3a:  vfmadd132ps %xmm1,%xmm2,%xmm0
  3f:  vfmadd132ps %xmm1,%xmm2,%xmm0
  44:  vfmadd132ps %xmm1,%xmm2,%xmm0
  49:  vfmadd132ps %xmm1,%xmm2,%xmm0
  4e:  vfmadd132ps %xmm1,%xmm2,%xmm0
  53:  vfmadd132ps %xmm1,%xmm2,%xmm0
  58:  sub    $0x8,%eax
  5b:  jne    30 <kernel+0x30>
  5d:  vmovlps %xmm0,(%rcx,%rdx,8)
  62:  ret
