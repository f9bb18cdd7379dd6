# x86_64, 99 bytes
   0:  mov    %rdx,%rax
   3:  vbroadcastss (%rax),%xmm2
   8:  vbroadcastss 0x0(%rip),%xmm1        # 11 <kernel+0x11>
  11:  mov    %edi,%edx
  13:  shl    $0x4,%rdx
  17:  vmovaps %xmm2,%xmm0
  1b:  vfmadd132ps (%rsi,%rdx,1),%xmm1,%xmm0
  21:  mov    $0xf8,%eax
  26:  vfmadd132ps %xmm2,%xmm1,%xmm0
  2b:  vfmadd132ps %xmm2,%xmm1,%xmm0
  30:  vfmadd132ps %xmm2,%xmm1,%xmm0
  35:  vfmadd132ps %xmm2,%xmm1,%xmm0
  3a:  vfmadd132ps %xmm2,%xmm1,%xmm0
  3f:  vfmadd132ps %xmm2,%xmm1,%xmm0
  44:  vfmadd132ps %xmm2,%xmm1,%xmm0
  49:  vfmadd132ps %xmm2,%xmm1,%xmm0
  4e:  vfmadd132ps %xmm2,%xmm1,%xmm0
  53:  vfmadd132ps %xmm2,%xmm1,%xmm0
  58:  sub    $0x8,%eax
  5b:  jne    30 <kernel+0x30>
  5d:  vmovaps %xmm0,(%rcx,%rdx,1)
  62:  ret
