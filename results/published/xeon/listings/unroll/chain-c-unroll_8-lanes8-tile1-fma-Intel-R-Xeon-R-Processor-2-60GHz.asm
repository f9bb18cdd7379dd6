# x86_64, 102 bytes
   0:  mov    %rdx,%rax
   3:  vbroadcastss (%rax),%ymm2
   8:  vbroadcastss 0x0(%rip),%ymm1        # 11 <kernel+0x11>
  11:  mov    %edi,%edx
  13:  shl    $0x5,%rdx
  17:  vmovaps %ymm2,%ymm0
  1b:  vfmadd132ps (%rsi,%rdx,1),%ymm1,%ymm0
  21:  mov    $0xf8,%eax
  26:  vfmadd132ps %ymm2,%ymm1,%ymm0
  2b:  vfmadd132ps %ymm2,%ymm1,%ymm0
  30:  vfmadd132ps %ymm2,%ymm1,%ymm0
  35:  vfmadd132ps %ymm2,%ymm1,%ymm0
  3a:  vfmadd132ps %ymm2,%ymm1,%ymm0
  3f:  vfmadd132ps %ymm2,%ymm1,%ymm0
  44:  vfmadd132ps %ymm2,%ymm1,%ymm0
  49:  vfmadd132ps %ymm2,%ymm1,%ymm0
  4e:  vfmadd132ps %ymm2,%ymm1,%ymm0
  53:  vfmadd132ps %ymm2,%ymm1,%ymm0
  58:  sub    $0x8,%eax
  5b:  jne    30 <kernel+0x30>
  5d:  vmovaps %ymm0,(%rcx,%rdx,1)
  62:  vzeroupper
  65:  ret
